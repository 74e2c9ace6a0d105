"""What all models share: numbering the spikes, and making statistics of them."""

import functools
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy

from spikesym.laws.finite import FiniteLaws
from spikesym.laws.first_order import FirstOrder, Target, unit_column
from spikesym.models.loadings import Loadings
from spikesym.models.statistics import Statistic
from spikesym.populations.checks import float_array
from spikesym.populations.exact import in_decimals
from spikesym.spectra.numbers import as_real


class Model:
    """Spikes are numbered from 0, with multiplicity, largest first."""

    laws: FirstOrder
    n: Any
    p: Any
    _arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), *self._arguments)

    @property
    def geometry(self) -> Any:
        return self.laws.geometry

    @property
    def spikes(self) -> Any:
        return _read_only(self.geometry.spikes)

    @property
    def vectors(self) -> Any:
        """The spikes' eigenvectors, one to a column."""
        vectors = self.geometry.vectors
        return sympy.ImmutableMatrix(vectors) if self.laws.is_exact else _read_only(vectors)

    @property
    def ranks(self) -> tuple[int, ...]:
        """Each spike's place among all the eigenvalues, from the top."""
        return self.geometry.ranks

    @property
    def rate(self) -> Any:
        """A statistic's variance is about its limiting variance divided by this."""
        return self.laws.rate

    @functools.cached_property
    def finite_laws(self) -> FiniteLaws | None:
        has_numbers = self.rate is not None and isinstance(self.laws.arithmetic.kappa, float)
        return FiniteLaws(self.laws) if has_numbers else None

    def in_floats(self, statistic: Statistic) -> Target:
        """The statistic as `finite_laws` takes it."""
        return statistic.target

    def check_simulable(self) -> None:
        raise NotImplementedError

    def eigenvalue(
        self, index: int, *, relative: bool = False, debiased: bool = False
    ) -> Statistic:
        """The sample eigenvalue λ; or λ/φ − 1 if `relative`; or the estimate α̂ if `debiased`."""
        if relative and debiased:
            raise ValueError(
                "an eigenvalue is relative or de-biased, not both; divide α̂ by the spike"
            )
        return Statistic(
            self, Target("eigenvalue", (self._index(index),), None, relative, debiased)
        )

    def overlap(self, index: int) -> Statistic:
        """The squared cosine (v·ẑ)² between a simple spike's sample and population vectors."""
        return Statistic(self, Target("overlap", (self._simple(index, "an overlap"),)))

    def projection(self, index: int | Sequence[int], direction: Any) -> Statistic:
        """The squared length of a direction's projection on the sample eigenspace of a spike.

        A list of nearly tied spikes gives their joint eigenspace. The direction is normalized.
        """
        listed = [self._index(i) for i in np.ravel(np.array(index, dtype=object))]
        if not listed:
            raise ValueError("a projection needs at least one spike")
        indices = tuple(sorted({j for i in listed for j in self.geometry.groups[i]}))
        return self._directed("projection", indices, unit_column(self._column(direction)), False)

    def loading(self, index: int, direction: Any, *, debiased: bool = False) -> Statistic:
        """a·ẑ, with ẑ signed to agree with v; or, if `debiased`, its rescaling to estimate a·v."""
        indices = (self._simple(index, "a loading"),)
        return self._directed("loading", indices, self._column(direction), debiased)

    def loadings(self, index: int, *, debiased: bool = False) -> Loadings:
        """The laws of the loadings on all the variables, as arrays."""
        vector = self.laws.vector(self._simple(index, "a loading"))
        return Loadings(Statistic(self, Target("loading", (index,), vector, debiased=debiased)))

    def _directed(
        self, kind: str, indices: tuple[int, ...], column: np.ndarray, debiased: bool
    ) -> Statistic:
        target = Target(kind, indices, self._in_geometry(column), debiased=debiased)
        return Statistic(self, target, _read_only(column.ravel()))

    def _in_geometry(self, column: np.ndarray) -> np.ndarray:
        return column

    def _index(self, index: Any) -> int:
        count = len(self.geometry.spikes)
        if not isinstance(index, numbers.Integral) or not 0 <= int(index) < count:
            raise ValueError(
                f"the model's spikes are numbered from 0 to {count - 1}, not {index!r}"
            )
        return int(index)

    def _simple(self, index: Any, what: str) -> int:
        group = self.geometry.groups[self._index(index)]
        if len(group) > 1:
            raise ValueError(
                f"spikes {', '.join(map(str, group))} are one repeated spike, which has no single "
                f"eigenvector and so not {what}; use projection, which takes its whole eigenspace"
            )
        return int(index)

    def _check_length(self, length: int) -> None:
        if length != self.geometry.p:
            limit = " (the coordinates of the block, or of the spikes)" if self.p is None else ""
            raise ValueError(
                f"the direction must have {self.geometry.p} entries{limit}, not {length}"
            )

    def _column(self, direction: Any) -> np.ndarray:
        if isinstance(direction, sympy.MatrixBase):
            direction = list(direction)
        if np.ndim(direction) == 2 and 1 in np.shape(direction):
            direction = np.ravel(direction)
        if not self.laws.is_exact:
            column = float_array(direction, "the direction", 1)
        elif np.ndim(direction) == 1 and len(direction):
            entries = [in_decimals(as_real(x, "an entry of the direction")) for x in direction]
            column = np.array(entries, dtype=object)
        else:
            raise ValueError("the direction must be a non-empty vector")
        self._check_length(len(column))
        if not np.any(column != 0):
            raise ValueError("the direction is zero; give a vector with a nonzero entry")
        return column[:, None]


def _read_only(values: Any) -> Any:
    if not isinstance(values, np.ndarray):
        return values
    view = values.view()
    view.flags.writeable = False
    return view


def _rebuild(model_type: type, args: tuple[Any, ...], options: dict[str, Any]) -> Model:
    return model_type(*args, **options)
