"""Adaptive quadrature: in mpmath for any integrand, and in floats for a density's moments."""

import functools
import heapq
import itertools
from collections.abc import Callable
from typing import Any

import mpmath
import numpy as np
from numpy.polynomial import legendre

from spikesym.spectra.base import Orders

MAX_BISECTIONS = 2000
_NODES = 24


Integrand = Callable[[Any], Any]


def adaptive_integral(pieces: list[tuple[Integrand, Any, Any]]) -> Any:
    """The sum of ∫ f over [a, b] for each (f, a, b), to nearly mpmath's current precision.

    `mpmath.quad` alone returns its best guess in silence, and its error estimate is absolute. Here
    a panel's error is its disagreement with its two halves, and the worst panel is bisected.
    """
    tolerance = mpmath.ldexp(1, 20 - mpmath.mp.prec)
    panels: list[tuple[Any, ...]] = []

    def add(f: Integrand, a: Any, b: Any, whole: Any, depth: int) -> None:
        # A panel at zero that needs many bisections may be singular there, which two steps settle.
        rule = _tanh_sinh if a == 0 and depth % 32 in (4, 5) else _clenshaw_curtis
        middle = (a + b) / 2
        left, right = rule(f, a, middle), _clenshaw_curtis(f, middle, b)
        error = abs(left + right - whole)
        if not mpmath.isfinite(error):
            raise ValueError("the integrand is not finite on the support of H")
        heapq.heappush(panels, (-error, id(left), depth, f, a, middle, b, left, right))

    for f, a, b in pieces:
        add(f, a, b, _clenshaw_curtis(f, a, b), 0)
    first_error = -mpmath.fsum(panel[0] for panel in panels)
    for step in range(MAX_BISECTIONS):
        halves = [half for panel in panels for half in panel[-2:]]
        error = -mpmath.fsum(panel[0] for panel in panels)
        if error <= tolerance * mpmath.fsum(halves, True):
            return mpmath.fsum(halves)
        if step == 64 and error > first_error / 2**10 and max(panel[2] for panel in panels) < 12:
            return mpmath.nan  # noise everywhere, which more precision may cure
        *_, depth, f, a, middle, b, left, right = heapq.heappop(panels)
        if depth > mpmath.mp.prec - 8:
            break
        add(f, a, middle, left, depth + 1)
        add(f, middle, b, right, depth + 1)
    raise ValueError(
        "the integral does not converge to the digits asked for: the integrand is singular, or "
        "too rough, on the support of H"
    )


def _tanh_sinh(f: Integrand, a: Any, b: Any) -> Any:
    """From a = 0. The power keeps the rule's truncation harmless at a strong singularity."""
    size = abs(f(b / 2)) or 1
    return mpmath.quad(lambda x: f(b * x**8) * x**7 / size, [0, 1]) * size * 8 * b


def _clenshaw_curtis(f: Integrand, a: Any, b: Any) -> Any:
    """A closed rule, so that a kink cannot hide between the last node and the panel's end."""
    nodes, weights = _closed_rule(1 << (mpmath.mp.prec - 1).bit_length())
    # The ends are taken from just inside, since f may jump or be undefined there.
    width, inward = b - a, mpmath.ldexp(b, 6 - mpmath.mp.prec)
    points = [a + inward, *(a + width * x for x in nodes[1:-1]), b - inward]
    return mpmath.fdot(map(f, points), weights) * width


@functools.cache
def _closed_rule(bits: int) -> tuple[list[Any], list[Any]]:
    n = min(max(bits // 4, 32), 1024)
    with mpmath.workprec(bits + 16):
        cosines = [mpmath.cospi(mpmath.mpf(i) / n) for i in range(2 * n)]
        areas = [mpmath.mpf(1 if m in (0, n) else 2) / (1 - m * m) for m in range(0, n + 1, 2)]
        weights = [
            mpmath.fdot(areas, (cosines[m * i % (2 * n)] for m in range(0, n + 1, 2)))
            / (2 * n if i in (0, n) else n)
            for i in range(n + 1)
        ]
        return [(1 - cosine) / 2 for cosine in cosines[: n + 1]], weights


class Panels:
    """A density as piecewise polynomials, good to float precision.

    Each half of [low, high] is swept from its own edge by t = edge ± s², which removes
    square-root singularities and keeps the distance to the edge exact.
    """

    def __init__(self, mass_element: Callable[[int, float], float], low: float, high: float):
        """`mass_element(side, s)` is dH/ds, with side +1 from `low` and −1 from `high`."""
        self.low, self.high = low, high
        self.x, self.w = legendre.leggauss(_NODES)
        fit = np.linalg.inv(legendre.legvander(self.x, _NODES - 1))
        cuts = np.linspace(0, np.sqrt((high - low) / 2), 5)
        pending = [(side, *pair) for side in (1, -1) for pair in itertools.pairwise(cuts)]
        done: list[tuple[float, ...]] = []
        size = 0.0
        while pending:
            side, a, b = pending.pop(0)
            if len(done) + len(pending) > MAX_BISECTIONS or b < 1e-130 * cuts[-1]:
                raise ValueError(
                    "the density is not integrable, or is too rough to resolve in floats"
                )
            values = np.array([mass_element(side, s) for s in a + (b - a) * (self.x + 1) / 2])
            series = fit @ values
            size = max(size, series[0] * (b - a))
            # A kink between the last node and the panel's end shows only at the end itself.
            probes = [(s, x) for s, x in ((a, -1), (b, 1)) if s]
            misfit = max(abs(mass_element(side, s) - legendre.legval(x, series)) for s, x in probes)
            error = max(np.abs(series[-3:]).max(), misfit / 20)
            # Beside an edge where the density thins out, a moment needs its relative accuracy.
            if a == 0 and values[0] < 1e-9 * values.max() and b > 1e-9 * cuts[-1]:
                pending += [(side, a, b / 3), (side, b / 3, b)]
            elif (
                error <= 4e-15 * values.max()
                or error * (b - a) <= 1e-16 * size
                or b - a <= 1e-15 * b
            ):
                done.append((side, a, b, *series))
            else:
                pending += [(side, a, (a + b) / 2), (side, (a + b) / 2, b)]
        table = np.array(sorted(done, key=lambda row: (-row[0], row[0] * row[1])))
        self.side, self.start, self.stop = table[:, :3].T
        masses = table[:, 3] * (self.stop - self.start)
        if not masses.sum() > 0:
            raise ValueError("the density must be positive somewhere on its interval")
        self.series = table[:, 3:].T / masses.sum()
        self.levels = np.concatenate([[0], np.cumsum(masses)]) / masses.sum()
        self.edge = np.where(self.side > 0, low, high)

    def cdf(self, t: np.ndarray) -> np.ndarray:
        t = t.clip(self.low, self.high)
        lefts = self.edge + self.side * np.square(np.where(self.side > 0, self.start, self.stop))
        slots = (np.searchsorted(lefts, t, side="right") - 1).clip(0)
        levels = np.empty(len(t))
        for i in np.flatnonzero(np.bincount(slots)):
            here, half = slots == i, (self.stop[i] - self.start[i]) / 2
            x = (np.sqrt(np.abs(t[here] - self.edge[i])) - self.start[i]) / half - 1
            swept = legendre.legval(x, legendre.legint(self.series[:, i], lbnd=-1)) * half
            levels[here] = (
                self.levels[i] + swept if self.side[i] > 0 else self.levels[i + 1] - swept
            )
        return np.where(t <= self.low, 0.0, np.where(t >= self.high, 1.0, levels))

    def rule(
        self, panel: np.ndarray, a: np.ndarray, b: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Gauss nodes, as offsets t − edge, and weights, for the part [a, b] of each panel."""
        s = a[:, None] + (b - a)[:, None] * (self.x + 1) / 2
        x = 2 * (s - self.start[panel, None]) / (self.stop - self.start)[panel, None] - 1
        density = legendre.legval(x, self.series[:, panel, None], tensor=False)
        return self.side[panel, None] * s**2, density * self.w * (b - a)[:, None] / 2

    def atoms(self) -> tuple[np.ndarray, np.ndarray]:
        """One rule that is exact, in floats, for points that are `far`."""
        offsets, weights = self.rule(np.arange(len(self.side)), self.start, self.stop)
        return (self.edge[:, None] + offsets).ravel(), weights.ravel()

    def far(self, z: np.ndarray) -> np.ndarray:
        return ~(np.abs(z - z.real.clip(self.low, self.high)) < (self.high - self.low) / 8)

    def near_sums(self, z: np.ndarray, orders: Orders) -> np.ndarray:
        """The moments at points off the support, each panel bisected until z is far from it."""
        sums = np.zeros((len(orders), len(z)), z.dtype)
        point, panel = np.indices((len(z), len(self.side))).reshape(2, -1)
        a, b = self.start[panel], self.stop[panel]
        while len(point):
            gap = z[point] - self.edge[panel]
            middle = (a + b) / 2
            pole = np.sqrt((gap * self.side[panel]).astype(complex))
            close = (np.abs(pole - middle) < b - a) & (a < middle) & (middle < b)
            offsets, weights = self.rule(panel[~close], a[~close], b[~close])
            t, inverse = self.edge[panel[~close], None] + offsets, 1 / (gap[~close, None] - offsets)
            for total, (j, k) in zip(sums, orders, strict=True):
                np.add.at(total, point[~close], (weights * t**j * inverse**k).sum(axis=1))
            point, panel = np.tile(point[close], 2), np.tile(panel[close], 2)
            a, b = np.r_[a[close], middle[close]], np.r_[middle[close], b[close]]
        return sums
