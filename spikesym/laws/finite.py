"""A statistic's law at a given n.

Spikes near enough to matter are kept together in one small Gaussian matrix, whose entries' law
comes from the rule. Its exact eigenpairs give repulsion, mixing and the law of near ties, with no
threshold between the regimes. Farther spikes and the bulk enter by perturbation, through the mean
and variance of the weight that leaks to them.
"""

import itertools
from typing import Any

import numpy as np

from spikesym._support import check_memory
from spikesym.formulas import finite_n, fluctuations, rule
from spikesym.formulas.rule import Fluctuation
from spikesym.laws.arithmetic import SymmetricPart
from spikesym.laws.distributions import Normal, Tabulated, skewed
from spikesym.laws.first_order import FirstOrder, Target
from spikesym.laws.gaussian import gaussian_points, symmetric_matrices
from spikesym.populations.structured import Structured, symmetric_norms

# Gaps are in standard deviations. Beyond _FAR, perturbation errs by about 0.1% of a variance.
TIED, NEAR, _FAR = 3.0, 8.0, 30.0
MAX_CLUSTER, _USUAL_CLUSTER = 20, 5
# The change in φ′ over one standard deviation at which a de-biased variance is off by half.
WINDOW = 0.13
_LOG2_POINTS = 14


class FiniteLaws:
    def __init__(self, first_order: FirstOrder):
        self.laws, self.geometry, self.rate = first_order, first_order.geometry, first_order.rate
        self.spikes = self.geometry.spikes
        self._leaks: dict[tuple[int, tuple[int, ...]], tuple[float, float]] = {}

    def size(self, i: int) -> float:
        """v·Rv."""
        return self.laws.noise.size(i)

    def gaps(self, i: int) -> np.ndarray:
        """From spike i to every spike, in standard deviations."""
        sizes = np.array([self.size(j) for j in range(len(self.spikes))])
        variances = finite_n.gap_variance(self.laws.point(i), sizes[i], sizes)
        return np.abs(self.spikes - self.spikes[i]) * np.sqrt(self.rate / variances)

    def nonlinearity(self, i: int) -> float:
        return float(np.sqrt(finite_n.nonlinearity(self.laws.point(i), self.size(i)) / self.rate))

    def cluster(self, indices: tuple[int, ...]) -> tuple[int, ...]:
        """These spikes and their neighbours, in the order of their sample eigenvalues."""
        gaps = np.min([self.gaps(i) for i in indices], axis=0)
        if np.count_nonzero(gaps < TIED) > MAX_CLUSTER:
            raise ValueError(f"finite-n laws are limited to {MAX_CLUSTER} nearly tied spikes")
        # At small n even a far larger spike is few of its own deviations away, but it does not mix.
        ratios = self.spikes / self.spikes[indices[0]]
        gaps[(gaps > 0) & ((ratios < 1 / 3) | (ratios > 3))] = np.inf
        nearest = np.argsort(gaps, kind="stable")
        count = max(np.sum(gaps < NEAR), min(np.sum(gaps < _FAR), _USUAL_CLUSTER))
        chosen = nearest[: min(count, MAX_CLUSTER)].tolist()
        return tuple(sorted(chosen, key=self.geometry.ranks.__getitem__))

    def law(self, target: Target, limit: float, limiting_variance: Any) -> Normal | Tabulated:
        """`limiting_variance` is a function, since a cluster does not need it."""
        if target.kind == "eigenvalue":
            return self._eigenvalue(target, limit, limiting_variance)
        if self.gaps(target.indices[0])[list(target.indices)].max() < NEAR:
            return self._vector(target, limit)
        # A projection on spikes far apart has no common matrix. Its mean still adds up.
        groups = dict.fromkeys(self.geometry.groups[i] for i in target.indices)
        parts = [Target("projection", group, target.direction) for group in groups]
        mean = sum(self._vector(part, self.laws.limit(part)).mean for part in parts)
        return Normal(mean, limiting_variance() / self.rate)

    def _scatter(self, i: int) -> float:
        frame = self.laws.frame(i)
        terms = fluctuations.spike_matrix(frame, frame.v, frame.v, frame.at.alpha)
        return self.laws.covariance(terms, terms)

    def _damping(self, i: int) -> float:
        """Second-order means diverge in the transition's window, and are faded out there."""
        return 1 / (1 + (self.nonlinearity(i) / (2 * WINDOW)) ** 4)

    def _push(self, i: int, cluster: tuple[int, ...]) -> float:
        """The far spikes' shift of the sample eigenvalue."""
        at, size = self.laws.point(i), self.size(i)
        far = (j for j in range(len(self.spikes)) if j not in cluster)
        return (
            sum(finite_n.repulsion(at, size, self.spikes[j], self.size(j)) for j in far) / self.rate
        )

    def _eigenvalue(
        self, target: Target, limit: float, limiting_variance: Any
    ) -> Normal | Tabulated:
        (i,) = target.indices
        at, cluster = self.laws.point(i), self.cluster((i,))
        shift, gain = self._push(i, cluster), 1 / at.phi if target.relative else 1.0
        if target.debiased:
            gain = 1 / at.phi_prime
        else:
            curvature = finite_n.eigenvalue_curvature(at, self.size(i), self._scatter(i))
            shift += (
                curvature * self._damping(i) / self.rate + (self.laws.noise.share - 1) * at.bias
            )
        if len(cluster) == 1:
            return Normal(limit + gain * shift, limiting_variance() / self.rate)
        frame = self.laws.frame(i)
        bulk = [] if target.debiased else frame.D(frame.c_lambda, -at.phi)
        entries, from_bulk = self._points([self._entries(i, cluster), (bulk, 1)])
        values = np.linalg.eigvalsh(self._matrices(i, cluster, entries))[:, -1 - cluster.index(i)]
        errors = at.phi_prime * values + from_bulk[:, 0] + shift
        return Tabulated(limit, gain * errors, -np.inf, np.inf)

    def _entries(
        self, i: int, cluster: tuple[int, ...], slopes: bool = False
    ) -> tuple[Fluctuation, int]:
        """The lower triangle of the cluster's matrix, or of its derivative in x, seen from spike i."""
        rows, columns = (np.array(cluster)[side] for side in np.tril_indices(len(cluster)))
        check_memory(
            12 * len(rows) * self.geometry.p, "this cluster of spikes", "use fewer variables"
        )
        frame, vectors = self.laws.frame(i), (self.laws.vector(rows), self.laws.vector(columns))
        if slopes:
            return frame.X(*vectors, 0, slope=1), len(rows)
        levels = (self.spikes[rows] + self.spikes[columns]) / 2
        return fluctuations.spike_matrix(frame, *vectors, levels), len(rows)

    def _matrices(self, i: int, cluster: tuple[int, ...], entries: np.ndarray) -> np.ndarray:
        offsets = np.diag(self.spikes[list(cluster)] - self.spikes[i])
        return offsets + symmetric_matrices(entries, len(cluster))

    def _points(self, batches: list[tuple[Fluctuation | None, int]]) -> list[np.ndarray]:
        """Joint values of batches of errors, each with its width. None is an independent N(0, 1)."""
        ends = np.cumsum([0, *(width for _, width in batches)])
        joint = np.zeros((ends[-1], ends[-1]))
        for a, b in itertools.combinations_with_replacement(range(len(batches)), 2):
            rows, columns = slice(*ends[a : a + 2]), slice(*ends[b : b + 2])
            first, second = batches[a][0], batches[b][0]
            if first is None or second is None:
                joint[rows, columns] = a == b
            else:
                joint[rows, columns] = (
                    rule.covariance(first, second, self.laws.arithmetic) / self.rate
                )
            joint[columns, rows] = joint[rows, columns].T
        return np.split(gaussian_points(joint, _LOG2_POINTS), ends[1:-1], axis=1)

    def _vector(self, target: Target, limit: float) -> Tabulated:
        i, cluster = target.indices[0], self.cluster(target.indices)
        a = self.laws.vector(i) if target.direction is None else target.direction
        frame, size = self.laws.frame(i, a, own=cluster), len(cluster)
        frame.v = self.laws.vector(cluster)
        tau = (frame.v.T @ a).ravel()
        outside = np.abs(a - frame.T).max() > 1e-13 * np.abs(a).max()
        entries, spare, tilts, slopes, from_bulk = self._points(
            [
                self._entries(i, cluster),
                (None, 1),
                (fluctuations.tilt(frame) if outside else [], size),
                self._entries(i, cluster, slopes=True),
                (frame.D(frame.c_P, 1), 1),
            ]
        )
        values, vectors = np.linalg.eigh(self._matrices(i, cluster, entries))
        slopes = symmetric_matrices(slopes, size)
        at, errors, earlier = frame.at, np.zeros(len(values)), []
        for j in target.indices:
            own, place = self.laws.point(j), cluster.index(j)
            w = vectors[:, :, -1 - place]
            w = w * np.where(w[:, [place]] < 0, -1, 1)
            bent = np.einsum("ijk,ik->ij", slopes, w)
            # The change in the squared length of the sample vector's part in the cluster's space.
            change = own.L0 * np.einsum("ij,ij->i", w, bent)
            if not target.debiased:
                moved = (
                    values[:, -1 - place]
                    + at.alpha
                    - own.alpha
                    + self._push(j, cluster) / own.phi_prime
                )
                change += own.L0_prime * moved + from_bulk[:, 0]
            change = self._with_leakage(i, j, cluster, change, spare[:, 0], target.debiased)
            stretch = np.expm1(np.log1p(np.maximum(change / own.L0, 1e-16 - 1)) / 2)
            turn = (w - np.eye(size)[place]) @ tau + np.einsum("ij,ij->i", w, tilts)
            error = turn + stretch * (tau[place] + turn)
            if target.kind == "loading":
                bound = np.inf if target.debiased else float(np.linalg.norm(a))
                return Tabulated(
                    limit, error * (1 if target.debiased else at.root_L0), -bound, bound
                )
            errors += own.L0 * error * (2 * tau[place] + error)
            # Within the cluster's space, two sample vectors are not quite orthogonal.
            amplitude = tau[place] + turn
            for other_amplitude, other_w in earlier:
                errors += (
                    2 * at.L0 * amplitude * other_amplitude * np.einsum("ij,ij->i", other_w, bent)
                )
            earlier.append((amplitude, w))
        return Tabulated(limit, errors, 0.0, 1.0)

    def _with_leakage(
        self,
        i: int,
        j: int,
        cluster: tuple[int, ...],
        change: np.ndarray,
        spare: np.ndarray,
        debiased: bool,
    ) -> np.ndarray:
        """The first-order change in spike j's weight on the cluster, corrected for what leaks out."""
        at, size = self.laws.point(i), self.size(i)
        trace, square = self._leak(i, cluster)
        loss, least = trace / self.rate, 2 * square / self.rate**2
        counted = at.loss * self.laws.noise.share
        extra_loss = loss - counted
        extra = least - 2 * finite_n.counted_leak_square(at, size) / self.rate
        mean = change.mean() - extra_loss
        if not debiased:
            own, growth = self.laws.point(j), self.laws.noise.growth(at.alpha)
            curvature = finite_n.overlap_curvature(own, size, self._scatter(j), growth)
            mean += curvature * self._damping(j) / self.rate + at.loss - counted
        first = change.var()
        variance = max(first + extra, least)
        if not (variance > 0 and loss > 0):
            return np.full(len(change), mean)
        scores = change.mean() - change + np.sqrt(max(variance - first, 0)) * spare
        # Each part of the loss is a sum of squares, so its third cumulant is about a gamma law's.
        third = 2 * extra**2 / extra_loss if min(extra, extra_loss) > 0 else 0.0
        skewness = min((third + 2 * first**2 / loss) / variance**1.5, np.sqrt(8))
        skewness = max(skewness if extra > 0 else 0, min(2 * np.sqrt(variance) / loss, np.sqrt(8)))
        return mean - np.sqrt(variance) * skewed(scores / scores.std(), skewness)

    def _leak(self, i: int, cluster: tuple[int, ...]) -> tuple[float, float]:
        """tr C and ‖C‖², for the limiting covariance C of the loadings outside the cluster."""
        if (i, cluster) in self._leaks:
            return self._leaks[i, cluster]
        at, kappa = self.laws.point(i), self.laws.arithmetic.kappa
        if kappa == 0 and not self.laws.normalized:  # then C is diagonal in the eigenbasis
            size, far = self.size(i), (j for j in range(len(self.spikes)) if j not in cluster)
            spikes = np.array(
                [finite_n.spike_leak(at, size, self.spikes[j], self.size(j)) for j in far]
            )
            trace = at.loss * self.laws.noise.share * self.rate + spikes.sum()
            leak = trace, finite_n.counted_leak_square(at, size) * self.rate + spikes @ spikes
        else:
            frame = self.laws.frame(i, Structured.square(np.ones(self.geometry.p)), own=cluster)
            terms = fluctuations.tilt(frame, at.root_L0)
            leak = symmetric_norms(rule.variance(terms, SymmetricPart(kappa)))
        self._leaks[i, cluster] = leak
        return leak
