"""Matrix denoising: a low-rank symmetric matrix seen through Gaussian noise."""

import functools
from typing import Any

import numpy as np
import sympy

from spikesym._support import check_memory, fix_signs
from spikesym.laws.finite import FiniteLaws
from spikesym.laws.first_order import FirstOrder, Target
from spikesym.laws.noise import WignerNoise
from spikesym.models.base import Model
from spikesym.models.statistics import Statistic
from spikesym.populations.checks import float_array, whole_number
from spikesym.populations.exact import ExactGeometry, in_decimals
from spikesym.populations.geometry import WignerGeometry
from spikesym.populations.surds import tidy
from spikesym.spectra.atomic import as_sequence
from spikesym.spectra.base import Spectrum, to_float
from spikesym.spectra.intervals import Semicircle
from spikesym.spectra.numbers import as_positive, as_real


class Denoising(Model):
    """M = Σ αⱼvⱼvⱼᵀ + H, n×n, where H has variance σ² off the diagonal and 2σ² on it.

    The vectors are the first axes, or the orthonormal columns of `vectors`. Spikes have either sign
    and are numbered by magnitude; one separates if |α| > σ√n. With SymPy arguments the laws are
    expressions, and a direction's trailing zeros may be left out.
    """

    def __init__(self, spikes: Any, n: Any, sigma: Any = 1, *, vectors: Any = None):
        self._arguments = (spikes, n, sigma), {"vectors": vectors}
        given = as_sequence(spikes if np.iterable(spikes) else [spikes], "spikes")
        values = [as_real(spike, "a spike") for spike in given]
        if any(value.is_zero for value in values):
            raise ValueError("a spike is zero, like the rest of the spectrum; leave it out")
        self._axes = list(range(len(values)))
        if all(value.is_number for value in values):
            self._axes.sort(key=lambda i: -abs(values[i]))
        self._values, self._sigma = [values[i] for i in self._axes], as_positive(sigma, "sigma")
        is_symbolic_size = isinstance(n, sympy.Expr) and not n.is_number
        self.n = self.p = (
            as_positive(n, "n") if is_symbolic_size else whole_number(n, "n", len(values) + 1)
        )
        self._given_vectors = None if vectors is None else self._checked(vectors)
        if any(isinstance(value, sympy.Basic) for value in (*given, n, sigma)):
            self.sigma = in_decimals(self._sigma)
            # One more axis holds all of a direction that is outside the spikes' span.
            identity = sympy.eye(len(values) + 1)
            axes, R = np.array(identity)[:, :-1], self.sigma * identity
            geometry = ExactGeometry([in_decimals(value) for value in self._values], axes, R)
            self.laws = FirstOrder(
                WignerNoise(geometry, self.sigma**2 * self.n), sympy.S.Zero, False, 1
            )
        else:
            self.sigma, self.laws = to_float(self._sigma), self._float_laws()

    def _checked(self, vectors: Any) -> np.ndarray:
        columns = float_array(
            np.reshape(vectors, (-1, 1)) if np.ndim(vectors) == 1 else vectors, "vectors", 2
        )
        k = len(self._values)
        if columns.shape != (self.n, k):
            raise ValueError(
                f"vectors must be {self.n}×{k}, a column for each spike, not {columns.shape}"
            )
        if np.abs(columns.T @ columns - np.eye(k)).max() > 1e-6:
            raise ValueError(
                "the columns of vectors must be orthonormal; numpy.linalg.qr makes them so"
            )
        left, _, right = np.linalg.svd(columns, full_matrices=False)
        return fix_signs(left @ right)[:, self._axes]

    def _float_laws(self) -> FirstOrder:
        vectors, k = self._given_vectors, len(self._values)
        if vectors is None:
            check_memory(16 * self.n * k, f"a model of size {self.n:,}", "give n as a SymPy symbol")
            vectors = np.zeros((self.n, k))
            vectors[self._axes, np.arange(k)] = 1
        sigma = to_float(self._sigma)
        geometry = WignerGeometry(np.array([*map(to_float, self._values)]), vectors, sigma)
        return FirstOrder(WignerNoise(geometry, sigma**2 * self.n), 0.0, False, 1)

    @functools.cached_property
    def finite_laws(self) -> FiniteLaws | None:
        if not self.laws.is_exact:
            return FiniteLaws(self.laws)
        has_numbers = sympy.Tuple(*self._values, self._sigma, self.n).free_symbols == set()
        return FiniteLaws(self._float_laws()) if has_numbers else None

    def in_floats(self, statistic: Statistic) -> Target:
        if not self.laws.is_exact or statistic.direction is None:
            return statistic.target
        direction = float_array(statistic.direction, "the direction", 1)
        column = np.pad(direction, (0, self.n - len(direction)))[:, None]
        return Target(statistic.kind, statistic.indices, column, debiased=statistic.debiased)

    @property
    def y(self) -> Any:
        """The share of the eigenvalues that are in the bulk."""
        return (self.n - len(self._values)) / self.n

    @property
    def bulk(self) -> Spectrum:
        """The limiting law of the noise's eigenvalues."""
        return Semicircle(
            0, 2 * self.sigma * (sympy.sqrt(self.n) if self.laws.is_exact else self.n**0.5)
        )

    def _check_length(self, length: int) -> None:
        may_be_short = self.laws.is_exact and self._given_vectors is None
        if not (may_be_short and (length - self.n <= 0) is not False) and length != self.n:
            raise ValueError(f"the direction must have {self.n} entries, not {length}")

    def _in_geometry(self, column: np.ndarray) -> np.ndarray:
        if not self.laws.is_exact:
            return column
        a = column.ravel()
        if self._given_vectors is None:
            along = [a[axis] if axis < len(a) else sympy.S.Zero for axis in self._axes]
        else:
            along = [in_decimals(x) for x in self._given_vectors.T @ a]
        outside = tidy(a @ a - sum(x**2 for x in along))
        rest = 0 if outside.is_negative else sympy.sqrt(outside)
        return np.array([*along, rest], dtype=object)[:, None]

    def check_simulable(self) -> None:
        if self.laws.is_exact:
            raise ValueError("a model of SymPy expressions cannot be simulated; give plain numbers")

    def __repr__(self) -> str:
        return f"Denoising({len(self._values)} spikes, n={self.n}, sigma={self.sigma})"
