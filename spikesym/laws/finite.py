"""A statistic's law at a given n.

Spikes near enough to matter are kept together in a `Cluster`, whose exact eigenpairs give
repulsion, mixing and the law of near ties, with no threshold between the regimes. Farther spikes
and the bulk enter by perturbation: they push the eigenvalue, and the eigenvector leaks to them.
"""

import functools
from collections.abc import Callable

import numpy as np

from spikesym.formulas import finite_n, fluctuations
from spikesym.laws.arithmetic import Batched
from spikesym.laws.cluster import Cluster
from spikesym.laws.distributions import Tabulated, TwoMoments
from spikesym.laws.first_order import Target
from spikesym.laws.gaussian import symmetric_matrices
from spikesym.laws.leakage import Leakage
from spikesym.laws.surroundings import NEAR, Surroundings
from spikesym.populations.structured import Identity

_row_dots = functools.partial(np.einsum, "ij,ij->i")


class FiniteLaws(Surroundings):
    def law(
        self, target: Target, limit: float, limiting_variance: Callable[[], float]
    ) -> TwoMoments | Tabulated:
        """The law but for its `offset`. The limiting variance is asked for only if needed."""
        if target.kind == "eigenvalue":
            return self._eigenvalue(target, limit, limiting_variance)
        if target.kind == "loading":
            bound = np.inf if target.debiased else float(np.linalg.norm(target.direction))
            return Tabulated(limit, self._vector_errors(target), -bound, bound)
        groups = dict.fromkeys(self.geometry.groups[i] for i in target.indices)
        if self.is_spread_out(target):
            # Spikes far apart have no common matrix, but the means of their projections add up.
            parts = (Target("projection", group, target.direction) for group in groups)
            mean = limit + sum(self._vector_errors(part).mean() for part in parts)
            variance = min(limiting_variance() / self.rate, 0.25)
            return TwoMoments(min(max(mean, 0.0), 1.0), variance, 0.0, 1.0)
        errors = self._vector_errors(target)
        if len(groups) > 1:
            # One spike's view understates the spread of the smaller ones, which first order knows.
            stretch = max(1, np.sqrt(limiting_variance() / self.rate / (errors.var() or 1)))
            errors = errors.mean() + stretch * (errors - errors.mean())
        return Tabulated(limit, errors, 0.0, 1.0)

    def is_spread_out(self, target: Target) -> bool:
        """Whether a projection is on spikes that are not nearly tied."""
        return not set(target.indices) <= set(self.cluster(target.indices[:1])) or bool(
            self.gaps(target.indices[0])[list(target.indices)].max() >= NEAR
        )

    def offset(self, target: Target) -> float:
        """The part of an eigenvalue's mean that comes from kurtosis and normalization.

        It is kept out of `law`, since for a dense population it costs O(p³) and moves no variance.
        """
        i, kappa, cache = target.indices[0], self.laws.arithmetic.kappa, self.laws.cache
        if target.kind != "eigenvalue" or not (kappa or self.laws.normalized):
            return 0.0
        if ("offset", i) not in cache:
            frame = self.laws.frame(i, Identity(self.geometry.p), own=self.cluster((i,)))
            cache["offset", i] = finite_n.coupling_shift(frame, Batched(kappa)) / self.rate
        return cache["offset", i] * self._gain(target)

    def _gain(self, target: Target) -> float:
        """The statistic's change for a unit change in the sample eigenvalue."""
        at = self.laws.point(target.indices[0])
        return 1 / (at.phi if target.relative else at.phi_prime if target.debiased else 1)

    def _eigenvalue(
        self, target: Target, limit: float, limiting_variance: Callable[[], float]
    ) -> TwoMoments | Tabulated:
        (i,), cluster = target.indices, Cluster(self, target.indices)
        frame, at = cluster.frame, cluster.frame.at
        shift, gain = self.push(i, cluster.members), self._gain(target)
        if not target.debiased:
            bend = finite_n.eigenvalue_curvature(at, self.sizes[i], self.scatter(i))
            shift += bend * self.damping(i) / self.rate + (self.laws.noise.share - 1) * at.bias
        bounds = np.array([0.0, self.geometry.p if self.laws.normalized else np.inf])
        bounds = bounds / at.phi - 1 if target.relative else bounds
        low, high = bounds if self.laws.noise.is_covariance else (-np.inf, np.inf)
        if len(cluster) == 1 and not cluster.restless:
            return TwoMoments(limit + gain * shift, limiting_variance() / self.rate, low, high)
        bulk = [] if target.debiased else frame.D(frame.c_lambda, -at.phi)
        matrices, from_bulk = cluster.draw((bulk, 1))
        values = np.linalg.eigvalsh(matrices)[:, -1 - cluster.members.index(i)]
        errors = at.phi_prime * values + from_bulk[:, 0] + shift
        return Tabulated(limit, gain * errors, low, high)

    def _vector_errors(self, target: Target) -> np.ndarray:
        """A sample vector is √weight × (an eigenvector w of the cluster's matrix + its tilt)."""
        cluster = Cluster(self, target.indices)
        members, size, leakage = cluster.members, len(cluster), Leakage(cluster)
        a = cluster.frame.v if target.direction is None else target.direction
        frame = self.laws.frame(cluster.centre, a, own=members)
        frame.v = self.laws.vector(members)
        tau, at = (frame.v.T @ a).ravel(), frame.at
        reach = np.linalg.norm(a - frame.T)
        reaches_out = reach > 1e-13 * np.linalg.norm(a)
        matrices, spare, tilts, slopes, from_bulk = cluster.draw(
            (None, 1),
            (fluctuations.tilt(frame) if reaches_out else [], size),
            cluster.slopes(),
            (frame.D(frame.c_P, 1), 1),
        )
        (values, vectors), slopes = np.linalg.eigh(matrices), symmetric_matrices(slopes, size)
        errors = np.zeros(len(values))
        earlier: list[tuple[np.ndarray, np.ndarray]] = []
        for j in target.indices:
            own, place = self.laws.point(j), members.index(j)
            w = vectors[:, :, -1 - place]
            w = w * np.where(w[:, [place]] < 0, -1, 1)
            bent = np.einsum("ijk,ik->ij", slopes, w)
            moved = values[:, -1 - place] + (at.alpha - own.alpha)
            moved += self.push(j, members) / own.phi_prime
            parts = own.L0_prime * moved + from_bulk[:, 0], own.L0 * _row_dots(w, bent)
            tilt = _row_dots(w, tilts)
            seen = own.L0 * (tilt / (reach or 1)) ** 2
            change = leakage.change_of_weight(j, moved, *parts, seen, spare[:, 0], target.debiased)
            # Errors are kept apart from the limit, which would swamp them for a large spike.
            stretch = np.expm1(np.log1p(np.maximum(change / own.L0, 1e-16 - 1)) / 2)
            turn = (w - np.eye(size)[place]) @ tau + tilt
            amplitude = tau[place] + turn
            error = turn + stretch * amplitude
            if target.kind == "loading":
                return error * (1 if target.debiased else at.root_L0)
            errors += own.L0 * error * (2 * tau[place] + error)
            # Within the cluster's space, two sample vectors are not quite orthogonal.
            for other_amplitude, other_w in earlier:
                errors += 2 * at.L0 * amplitude * other_amplitude * _row_dots(other_w, bent)
            earlier.append((amplitude, w))
        return errors
