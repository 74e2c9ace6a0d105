"""A density in floats: its distribution function, and its moments at any distance."""

import itertools
from collections.abc import Callable

import numpy as np
from numpy.polynomial import legendre

from spikesym.spectra.base import Orders

_MAX_PANELS = 2000
_NODES = 24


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
            if len(done) + len(pending) > _MAX_PANELS or b < 1e-130 * cuts[-1]:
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
