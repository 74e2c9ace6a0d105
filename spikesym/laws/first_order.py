"""Limits and limiting covariances: the rule applied to one population."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy
from numpy.typing import ArrayLike

from spikesym._support import check_scale
from spikesym.formulas import fluctuations, rule
from spikesym.formulas.fluctuations import Frame
from spikesym.formulas.point import Point
from spikesym.formulas.rule import D, Fluctuation
from spikesym.laws import repeated
from spikesym.laws.arithmetic import Batched, Exact, Floats
from spikesym.laws.noise import BulkNoise, WignerNoise
from spikesym.populations.exact import ExactGeometry
from spikesym.populations.structured import Identity, Structured
from spikesym.populations.surds import tidy

# In a joint projection, terms in 1/gap cancel. Below this relative gap rounding would spoil that,
# and the spikes are taken as equal, which errs by about the gap.
_MERGED_GAP = 1e-5


@dataclass(frozen=True, eq=False)
class Target:
    """A statistic of the sample eigenpairs numbered `indices`. The direction is a column."""

    kind: str
    indices: tuple[int, ...]
    direction: Any = None
    relative: bool = False
    debiased: bool = False


class FirstOrder:
    """`rate` scales variances: it is n for PCA, 1 for denoising, and None in the limit."""

    def __init__(self, noise: BulkNoise | WignerNoise, kappa: Any, normalized: bool, rate: Any):
        self.noise, self.geometry, self.normalized, self.rate = (
            noise,
            noise.geometry,
            normalized,
            rate,
        )
        self.is_exact = isinstance(self.geometry, ExactGeometry)
        self.arithmetic = (
            Exact(kappa, self.geometry)
            if isinstance(self.geometry, ExactGeometry)
            else Floats(kappa)
        )
        self.cache: dict[Any, Any] = {}
        for spike in () if self.is_exact else self.geometry.spikes:
            check_scale(abs(spike), "a spike")

    def point(self, i: int) -> Point:
        """The functions at a spike. Copies of a repeated spike share one object."""
        key = "point", self.geometry.groups[i][0]
        if key not in self.cache:
            alpha = self.geometry.spikes[key[1]]
            if isinstance(self.arithmetic, Exact):
                value_of = functools.partial(self.noise.exact_value, alpha)
                self.cache[key] = self.arithmetic.point(alpha, value_of)
            else:
                self.cache[key] = self.noise.float_point(key[1])
        return self.cache[key]

    def slope(self, i: int) -> Any:
        """φ′ at a spike."""
        return self.arithmetic.finish(self.point(i).phi_prime)

    def separates(self, i: int) -> bool:
        """A symbolic spike is taken to separate unless its assumptions say otherwise."""
        slope = self.slope(i)
        if self.is_exact:
            return (slope.evalf(30) if slope.is_number else slope).is_positive is not False
        return bool(slope > 0)

    def vector(self, i: ArrayLike) -> np.ndarray:
        return self.geometry.vectors[:, np.atleast_1d(i)]

    def frame(
        self, i: int, a: Any = None, own: Sequence[int] | None = None, split: bool = False
    ) -> Frame:
        """Spike i's frame for the direction a; `own` widens what counts as its eigenspace."""
        geometry, at = self.geometry, self.point(i)
        frame = Frame(geometry, at, self.normalized, v=self.vector(i), a=a)
        if self.normalized and self.rate is not None:
            diagonals = (geometry.bulk_diagonal(i, *order)[:, None] for order in [(1, 2), (2, 3)])
            key = "responses", i
            if key not in self.cache:
                self.cache[key] = fluctuations.bulk_responses(
                    at, *(d / self.rate for d in diagonals)
                )
            frame.c_lambda, frame.c_P = self.cache[key]
        if a is None:
            frame.T = frame.v
            return frame
        own = geometry.groups[i] if own is None else own
        frame.T = geometry.spike_operator(dict.fromkeys(own, 1)) @ a
        if split:
            frame.r_spikes = geometry.spike_resolvent(i, own) @ a
            frame.r_bulk = geometry.bulk_resolvent(i) @ a
        else:
            frame.r = geometry.resolvent(i, own) @ a
        return frame

    def limit(self, target: Target) -> Any:
        i, finish = target.indices[0], self.arithmetic.finish
        if target.kind == "projection":
            shares = (
                self.point(j).L0 * self._coordinate(j, target.direction) ** 2
                for j in target.indices
                if self.separates(j)
            )
            return finish(sum(shares))
        at = self.point(i)
        if target.relative or (target.kind != "eigenvalue" and not self.separates(i)):
            return finish(0)
        if target.kind == "eigenvalue":
            if not self.separates(i):
                return self.noise.eigenvalue_limit(at.alpha)
            return finish(at.alpha if target.debiased else at.phi)
        if target.kind == "overlap":
            return finish(at.L0)
        return finish(
            self._coordinate(i, target.direction) * (1 if target.debiased else at.root_L0)
        )

    def _coordinate(self, i: int, direction: Any) -> Any:
        return self.arithmetic.dot(self.vector(i), direction)

    def deltas(self, target: Target) -> list[Fluctuation]:
        """The terms Δ1, Δ2, … of a squared projection."""
        a = self.vector(target.indices[0]) if target.direction is None else target.direction
        deltas = []
        for group in self._eigenspaces(target.indices):
            frame = self.frame(group[len(group) // 2], a, own=group, split=True)
            if frame.c_P is not None:
                frame.c_P = frame.c_P * np.sum(frame.T**2)
            deltas.append(fluctuations.projection(frame))
        joined = [[term for part in parts for term in part] for parts in zip(*deltas, strict=True)]
        return joined if self.normalized else joined[:3]

    def _eigenspaces(self, indices: tuple[int, ...]) -> list[tuple[int, ...]]:
        spikes = self.geometry.spikes
        merged: list[tuple[int, ...]] = []
        for group in dict.fromkeys(self.geometry.groups[i] for i in indices):
            if (
                merged
                and not self.is_exact
                and abs(spikes[group[0]] / spikes[merged[-1][-1]] - 1) < _MERGED_GAP
            ):
                group = merged.pop() + group
            merged.append(group)
        return merged

    def fluctuation(self, target: Target) -> Fluctuation | repeated.Ordered:
        i = target.indices[0]
        if target.kind == "projection":
            return [term for delta in self.deltas(target) for term in delta]
        if target.kind == "overlap":
            return fluctuations.overlap(self.frame(i))
        if target.kind == "loading":
            return self._loading(i, target.direction, target.debiased)
        group, frame = self.geometry.groups[i], self.frame(i)
        entries = {
            (j, k): fluctuations.eigenvalue(
                frame,
                self.vector(row),
                self.vector(column),
                j == k,
                target.relative,
                target.debiased,
            )
            for j, row in enumerate(group)
            for k, column in enumerate(group[: j + 1])
        }
        if len(group) == 1:
            return entries[0, 0]
        position = sorted(group, key=self.geometry.ranks.__getitem__).index(i)
        return repeated.Ordered(entries, len(group), position, group)

    def _loading(self, i: int, a: Any, debiased: bool) -> Fluctuation:
        frame = self.frame(i, a)
        if frame.c_P is not None:
            tau = frame.v.T @ a
            frame.c_P = frame.c_P * tau if tau.size == 1 else Structured.outer(frame.c_P.T, tau)
        return (fluctuations.debiased_loading if debiased else fluctuations.plug_in_loading)(frame)

    def covariance(self, first: Any, second: Any) -> Any:
        """Of two results of `fluctuation`."""
        if isinstance(first, repeated.Ordered) or isinstance(second, repeated.Ordered):
            return repeated.covariance(first, second, self.arithmetic)
        if first is not second:
            return self.arithmetic.finish(rule.covariance(first, second, self.arithmetic))
        value = self.arithmetic.finish(rule.variance(first, self.arithmetic))
        return max(value, 0.0) if isinstance(value, float) else value  # a zero may round below

    def normalization_effect(self, fluctuation: Fluctuation | repeated.Ordered) -> Any:
        """All that the D terms add to a variance."""
        if isinstance(fluctuation, repeated.Ordered):
            plain = fluctuation._replace(
                entries={key: _split(terms)[0] for key, terms in fluctuation.entries.items()}
            )
            return self.covariance(fluctuation, fluctuation) - self.covariance(plain, plain)
        plain_terms, added = _split(fluctuation)
        cross = rule.covariance(plain_terms, added, self.arithmetic)
        return self.arithmetic.finish(rule.variance(added, self.arithmetic) + 2 * cross)

    def all_loadings(self, i: int, debiased: bool) -> tuple[np.ndarray, np.ndarray]:
        """The limits and limiting variances of spike i's loadings on every variable."""
        p = self.geometry.p
        if self.is_exact or not isinstance(self.arithmetic.kappa, float):
            axes = np.eye(p, dtype=int).astype(object if self.is_exact else float)
            targets = [Target("loading", (i,), axes[:, [j]], debiased=debiased) for j in range(p)]
            variances = [self.covariance(*[self.fluctuation(target)] * 2) for target in targets]
            return np.array([self.limit(target) for target in targets]), np.array(variances)
        terms = self._loading(i, Identity(p), debiased)
        limits = self.vector(i).ravel() * (1 if debiased else self.point(i).root_L0)
        return limits, np.maximum(
            rule.variance(terms, Batched(self.arithmetic.kappa)).diagonal(), 0
        )


def _split(terms: Fluctuation) -> tuple[Fluctuation, Fluctuation]:
    return [t for t in terms if not isinstance(t, D)], [t for t in terms if isinstance(t, D)]


def unit_column(direction: np.ndarray) -> np.ndarray:
    if direction.dtype == object:
        return direction / sympy.sqrt(tidy(np.sum(direction**2)))
    scaled = direction / np.abs(direction).max()
    return scaled / np.linalg.norm(scaled)
