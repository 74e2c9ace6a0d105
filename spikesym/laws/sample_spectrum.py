"""The limiting law of all the eigenvalues of a sample covariance matrix."""

import numbers
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import sympy
from numpy.typing import ArrayLike

from spikesym.codegen.python import as_floats
from spikesym.formulas.routes import WHITE
from spikesym.formulas.symbols import phi, phi_second
from spikesym.laws.edges import separating_interval, separating_intervals
from spikesym.laws.preimage import preimage
from spikesym.laws.spike_map import SpikeMap
from spikesym.spectra.base import Spectrum, as_spectrum
from spikesym.spectra.numbers import as_positive

if TYPE_CHECKING:
    from spikesym.laws.tracy_widom import TracyWidom

_EPS = np.finfo(float).eps
_MAX_MOMENT = 500


class _Support(NamedTuple):
    """Two arrays with a row (low, high) for each interval on which the density is positive."""

    edges: np.ndarray
    preimages: np.ndarray


class SampleSpectrum:
    """The law of the p sample eigenvalues as p/n → y, when the population's follow H.

    Everything comes from the x in the upper half plane with φ(x) = λ. The density is
    Im(−1/x)/(πy), and there is an atom at zero of mass max(H({0}), 1 − 1/y).

    >>> SampleSpectrum(0.25).support_intervals()
    array([[0.25, 2.25]])
    """

    def __init__(self, y: Any, H: Spectrum = WHITE) -> None:
        self.y, self.H = y, as_spectrum(H)
        self._exact_y = as_positive(y, "y")
        if not self._exact_y.is_number:
            raise ValueError(f"the sample spectrum needs a number for y, not {y}")
        if self.H.components[0, 0] < 0 or self.H.components[-1, 1] == 0:
            raise ValueError(
                "H is a law of variances, so it must have no negative values, and some that are "
                "positive; its support is from {:.6g} to {:.6g}".format(
                    *self.H.components.flat[[0, -1]]
                )
            )
        self._map = SpikeMap(float(self._exact_y), self.H)

    def __repr__(self) -> str:
        return f"SampleSpectrum({self.y}, {self.H})"

    @cached_property
    def mass_at_zero(self) -> float:
        """The share of the eigenvalues that are exactly zero."""
        return max(float(self.H.cdf(0)), 1 - 1 / self._map.y)

    def support_intervals(self) -> np.ndarray:
        """The intervals that carry the density, ascending, as rows (low, high)."""
        return self._support.edges.copy()

    def pdf(self, x: ArrayLike) -> np.ndarray:
        """The density, which leaves out the atom at zero. It is 0 at the edges."""
        points = _real(x, "x")
        density = np.where(np.isnan(points), np.nan, 0)
        interval, inside = self._locate(points)
        density[inside] = self._density(self._preimage(points[inside], interval[inside]))
        return density[()]

    def cdf(self, x: ArrayLike) -> np.ndarray:
        """The share of the eigenvalues at or below x, the atom at zero included."""
        return 1 - self.sf(x)

    def sf(self, x: ArrayLike) -> np.ndarray:
        """The share of the eigenvalues above x."""
        points = _real(x, "x")
        interval, inside = self._locate(points)
        tails = 1 - self._levels
        share = np.where(points < 0, 1, np.where(np.isnan(points), np.nan, tails[interval + 1]))
        interval = interval[inside]
        above = self._share_above(self._preimage(points[inside], interval))
        share[inside] = above.clip(tails[interval + 1], tails[interval])
        return share[()]

    def ppf(self, q: ArrayLike) -> np.ndarray:
        """The least point of the spectrum at which `cdf` reaches q; NaN outside [0, 1]."""
        q, levels, edges = _real(q, "q"), self._levels, self._support.edges
        # The slack keeps a level that equals a sum of weights on the near side of a gap.
        interval = np.searchsorted(levels[1:-1], q * (1 - 4 * _EPS))
        lowest = 0 if self.mass_at_zero else edges[0, 0]
        past_atom = q * (1 - 4 * _EPS) > levels[0]
        quantiles = np.where(
            (q >= 0) & (q <= 1), np.where(past_atom, edges[interval, 1], lowest), np.nan
        )
        inside = past_atom & (q < levels[interval + 1] * (1 - 4 * _EPS))
        quantiles[inside] = self._quantiles(q[inside], interval[inside])
        return quantiles[()]

    def stieltjes(self, z: ArrayLike) -> np.ndarray:
        """∫ dF(λ)/(λ − z), for complex z, or for real z outside the spectrum."""
        points = as_floats(z, "z")
        result = np.where(np.isnan(points), np.nan, 0j)
        finite = np.isfinite(points)
        given = points[finite]
        upper = given.real + 1j * np.abs(given.imag)
        real = given.imag == 0
        # So slight a lift changes the real part by less than rounding.
        upper[real] += 1e-9j * self._distance_to_spectrum(given.real[real])
        x = preimage(self._map, upper)
        (cauchy,) = self._map.moments(x, ((0, 1),))
        values = -(x * cauchy + (1 - self._map.mass)) / upper
        result[finite] = values.real + 1j * np.sign(given.imag) * values.imag
        return (result if np.iscomplexobj(points) else result.real)[()]

    def moment(self, k: int) -> Any:
        """∫ λᵏ dF(λ): exact if y is a SymPy number, a Fraction or a string, and else a float.

        By Lagrange inversion of φ, it is the coefficient of wᵏ in (1 + y Σ hⱼ wʲ)ᵏ⁺¹/(y (k + 1)),
        where hⱼ are the moments of H.
        """
        if not isinstance(k, numbers.Integral) or not 0 <= k <= _MAX_MOMENT:
            raise ValueError(f"k must be a whole number from 0 to {_MAX_MOMENT}, not {k!r}")
        y, raw = self._exact_y, [self.H.raw_moment(j) for j in range(1, k + 1)]
        is_exact = isinstance(self.y, sympy.Basic | Fraction | str)
        if not is_exact:
            y, raw = float(y), [float(h) for h in raw]
        series = [y**0]
        for n in range(1, k + 1):  # J. C. P. Miller's recurrence for a power of a series
            terms = (((k + 2) * j - n) * raw[j - 1] * series[n - j] for j in range(1, n + 1))
            term = y * sum(terms) / n
            series.append(term.expand() if is_exact else term)
        return series[k] / (y * (k + 1)) if k else series[0]

    def top_eigenvalue(self, n: float, beta: int = 1) -> "TracyWidom":
        """The law of the largest eigenvalue, for n observations and no spike that separates.

        With c the largest root of φ′, its centre is φ(c) and its scale (c⁴ φ″(c)/2)^⅓ / n^⅔.
        """
        from spikesym.laws.tracy_widom import TracyWidom

        size, top = float(as_positive(n, "n")), self.H.components[-1, 1]
        interval = separating_interval(self._map.y, self.H, top, np.inf)
        assert interval is not None
        critical = interval[0]
        if critical == top:
            raise ValueError(
                "the top eigenvalue has no Tracy–Widom law here: H thins out so fast at its upper "
                "edge that φ′ stays positive up to it"
            )
        centre, curvature = self._map.evaluate(np.array([critical]), phi, phi_second)
        scale = critical * np.cbrt(critical * curvature[0] / (2 * size**2))
        return TracyWidom(beta, float(centre[0]), float(scale))

    @cached_property
    def _support(self) -> _Support:
        ends = separating_intervals(self._map.y, self.H).ravel()[1:-1]
        # An end may be an edge of H, where φ is a limit. Extended precision rounds φ correctly.
        outward = np.resize([-np.inf, np.inf], len(ends))
        points = np.where(self.H.covers(ends), np.nextafter(ends, outward), ends)
        edges = np.zeros(len(ends))
        (edges[ends != 0],) = self._map.evaluate(points[ends != 0].astype(np.longdouble), phi)
        # The atom at zero is no interval, and a gap too narrow for floats is no gap.
        edges = np.maximum.accumulate(edges.clip(0))
        keep = np.repeat((ends[::2] != 0) | (ends[1::2] != 0), 2)
        edges, ends = edges[keep], ends[keep]
        keep = np.concatenate([[True], np.repeat(edges[1:-1:2] < edges[2::2], 2), [True]])
        return _Support(edges[keep].reshape(-1, 2), ends[keep].reshape(-1, 2))

    @cached_property
    def _levels(self) -> np.ndarray:
        """The cdf before each interval, and after the last: a gap splits H in the same shares."""
        return np.r_[self.mass_at_zero, self.H.cdf(self._support.preimages[:-1, 1]), 1]

    def _locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The last interval that starts below each point (or −1), and whether it holds the point."""
        lows, highs = self._support.edges.T
        interval = np.asarray(np.searchsorted(lows, points) - 1)
        return interval, (interval >= 0) & (points < highs[interval])

    def _distance_to_spectrum(self, points: np.ndarray) -> np.ndarray:
        edges = np.r_[
            -np.inf, [0, 0] if self.mass_at_zero else [], self._support.edges.flat, np.inf
        ]
        after = np.searchsorted(edges, points)
        distance = np.minimum(points - edges[after - 1], edges[after] - points) * (after % 2)
        if not distance.all():
            raise ValueError(
                f"z = {points[distance == 0][0]:.15g} is in the sample spectrum, where the "
                "Stieltjes transform is undefined; give z an imaginary part"
            )
        return distance

    def _preimage(self, points: np.ndarray, interval: np.ndarray) -> np.ndarray:
        # For a single atom, x runs along the half circle between the edges' preimages.
        (low, high), (left, right) = (rows[interval].T for rows in self._support)
        rise, fall = (points - low) / (high - low), (high - points) / (high - low)
        guess = left + (right - left) * (rise + 1j * np.sqrt(rise * fall))
        return preimage(self._map, points, guess)

    def _density(self, x: np.ndarray) -> np.ndarray:
        return (-1 / x).imag / (np.pi * self._map.y)

    def _share_above(self, x: np.ndarray) -> np.ndarray:
        """The density's integral, in closed form: dλ/x = φ′(x) dx/x has logarithms for primitives."""
        (first_moment,) = self._map.moments(x, ((1, 1),))
        about_zero = self._map.defect / self._map.y * np.angle(x)
        return (self._map.mean_angle(x) + first_moment.imag + about_zero) / np.pi

    def _quantiles(self, q: np.ndarray, interval: np.ndarray) -> np.ndarray:
        """Newton's method on the cdf, with bisection whenever it leaves its bracket."""
        edges = self._support.edges[interval]
        lows, highs = edges.T.copy()
        share = (q - self._levels[interval]) / np.diff(self._levels)[interval]
        points = lows + (highs - lows) * share.clip(1e-3, 1 - 1e-3)
        todo = np.flatnonzero((lows < points) & (points < highs))
        x = self._preimage(points[todo], interval[todo])
        for _ in range(200):
            here = points[todo]
            excess = 1 - q[todo] - self._share_above(x)
            low = lows[todo] = np.where(excess < 0, here, lows[todo])
            high = highs[todo] = np.where(excess < 0, highs[todo], here)
            step = -excess / self._density(x)
            room = np.abs(here[:, None] - edges[todo]).min(axis=1)
            settled = (np.abs(step) <= 1e-9 * room) | (here + step == here)
            middle = np.where(low > 0, np.sqrt(low) * np.sqrt(high), high / 16)
            inside = (low < here + step) & (here + step < high)
            moved = np.where(inside | settled, here + step, middle)
            lost = np.abs(excess) <= _EPS  # the cdf can tell no more
            points[todo] = np.where(lost, here, moved)
            going = ~(settled | lost) & (low < moved) & (moved < high)
            todo = todo[going]
            if not todo.size:
                return points
            x = preimage(self._map, points[todo], x[going])
        raise ValueError(f"the quantile at level {q[todo[0]]:.17g} did not converge")


def _real(values: ArrayLike, name: str) -> np.ndarray:
    points = as_floats(values, name)
    if np.iscomplexobj(points):
        raise ValueError(f"{name} must be real")
    return points
