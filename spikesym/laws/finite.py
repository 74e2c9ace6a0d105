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
from spikesym.laws.arithmetic import Batched
from spikesym.laws.distributions import Normal, Tabulated, skewed
from spikesym.laws.first_order import FirstOrder, Target
from spikesym.laws.gaussian import gaussian_points, symmetric_matrices
from spikesym.populations.structured import Identity

# Gaps are in standard deviations. Beyond _FAR, perturbation errs by about 0.1% of a variance.
TIED, NEAR, _FAR = 3.0, 8.0, 30.0
MAX_CLUSTER, _USUAL_CLUSTER = 20, 5
# The change in φ′ over one standard deviation at which the laws are no longer to be trusted.
WINDOW = 0.13
_LOG2_POINTS = 14


class FiniteLaws:
    def __init__(self, first_order: FirstOrder):
        self.laws, self.geometry, self.rate = first_order, first_order.geometry, first_order.rate
        self.spikes = self.geometry.spikes
        self._known: dict[Any, Any] = {}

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
        groups = dict.fromkeys(self.geometry.groups[i] for i in target.indices)
        if len(groups) == 1:
            return Tabulated(limit, self._vector_errors(target), *self._range(target))
        if self.gaps(target.indices[0])[list(target.indices)].max() < NEAR:
            # One spike's view understates the spread of the smaller ones, which first order knows.
            errors = self._vector_errors(target)
            stretch = max(1, np.sqrt(limiting_variance() / self.rate / (errors.var() or 1)))
            return Tabulated(limit, errors.mean() + stretch * (errors - errors.mean()), 0.0, 1.0)
        # Spikes far apart have no common matrix, but the means of their projections add up.
        parts = (Target("projection", group, target.direction) for group in groups)
        mean = limit + sum(self._vector_errors(part).mean() for part in parts)
        return Normal(mean, limiting_variance() / self.rate)

    def _range(self, target: Target) -> tuple[float, float]:
        if target.kind != "loading":
            return 0.0, 1.0
        bound = np.inf if target.debiased else float(np.linalg.norm(target.direction))
        return -bound, bound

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

    def offset(self, target: Target) -> float:
        """The part of an eigenvalue's mean that comes from kurtosis and normalization.

        It is kept out of `law`, since for a dense population it costs O(p³) and moves no variance.
        """
        i, kappa = target.indices[0], self.laws.arithmetic.kappa
        if target.kind != "eigenvalue" or not (kappa or self.laws.normalized):
            return 0.0
        if ("offset", i) not in self._known:
            frame = self.laws.frame(i, Identity(self.geometry.p), own=self.cluster((i,)))
            self._known["offset", i] = finite_n.coupling_shift(frame, Batched(kappa)) / self.rate
        return self._known["offset", i] * self._gain(target)

    def _gain(self, target: Target) -> float:
        """The statistic's change for a unit change in the sample eigenvalue."""
        at = self.laws.point(target.indices[0])
        return 1 / (at.phi if target.relative else at.phi_prime if target.debiased else 1)

    def _eigenvalue(
        self, target: Target, limit: float, limiting_variance: Any
    ) -> Normal | Tabulated:
        (i,) = target.indices
        at, cluster = self.laws.point(i), self.cluster((i,))
        shift, gain = self._push(i, cluster), self._gain(target)
        if not target.debiased:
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
        spikes, noise = self.spikes[list(cluster)], symmetric_matrices(entries, len(cluster))
        if self.laws.noise.growth(spikes[0]) and not self.laws.normalized:
            # A sample covariance is skewed as a Wishart matrix is, which keeps a gap from closing.
            squares = noise / spikes @ noise
            noise += (squares - squares.mean(axis=0)) * finite_n.skew_coefficient(
                self.laws.point(i), self._scatter(i)
            )
        return np.diag(spikes - self.spikes[i]) + noise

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

    def _vector_errors(self, target: Target) -> np.ndarray:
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
            moved = (
                values[:, -1 - place]
                + at.alpha
                - own.alpha
                + self._push(j, cluster) / own.phi_prime
            )
            by_level = own.L0_prime * moved + from_bulk[:, 0]
            by_slope = own.L0 * np.einsum("ij,ij->i", w, bent)
            change = self._with_leakage(target, j, cluster, moved, by_level, by_slope, spare[:, 0])
            stretch = np.expm1(np.log1p(np.maximum(change / own.L0, 1e-16 - 1)) / 2)
            turn = (w - np.eye(size)[place]) @ tau + np.einsum("ij,ij->i", w, tilts)
            error = turn + stretch * (tau[place] + turn)
            if target.kind == "loading":
                return error * (1 if target.debiased else at.root_L0)
            errors += own.L0 * error * (2 * tau[place] + error)
            # Within the cluster's space, two sample vectors are not quite orthogonal.
            amplitude = tau[place] + turn
            for other_amplitude, other_w in earlier:
                errors += (
                    2 * at.L0 * amplitude * other_amplitude * np.einsum("ij,ij->i", other_w, bent)
                )
            earlier.append((amplitude, w))
        return errors

    def _with_leakage(
        self,
        target: Target,
        j: int,
        cluster: tuple[int, ...],
        moved: np.ndarray,
        by_level: np.ndarray,
        by_slope: np.ndarray,
        spare: np.ndarray,
    ) -> np.ndarray:
        """The change in spike j's weight on the cluster, from its two first-order parts.

        `by_level` follows the eigenvalue, which has `moved`, and de-biasing removes it. `by_slope` is the scatter of
        the squared loadings on the bulk.
        """
        i = target.indices[0]
        at, own = self.laws.point(i), self.laws.point(j)
        trace, square = self._leak(i, cluster)
        loss, counted = trace / self.rate, at.loss * self.laws.noise.share
        scatter = 2 * square / self.rate**2
        counted_scatter = 2 * finite_n.counted_leak_square(at, self.size(i)) / self.rate
        extra_loss, extra = loss - counted, max(scatter - counted_scatter, 0)
        # Normalization can remove most of the loss, and each part of its variance goes with it.
        kept = finite_n.kept_level(loss / counted if loss < counted else 1)
        level = (kept - target.debiased) * by_level
        change = level + by_slope * (
            np.sqrt(scatter / counted_scatter) if 0 <= scatter < counted_scatter else 1
        )
        mean = change.mean() - extra_loss
        # Both parts are steeper where the eigenvalue falls toward the bulk.
        steep = 1 / np.clip(1 + moved * finite_n.inverse_distance(own) * self._damping(j), 0.5, 2)
        first = np.var(level * steep + (change - level) * steep**2)
        if not target.debiased:
            growth = self.laws.noise.growth(own.alpha)
            curvature = finite_n.overlap_curvature(own, self.size(j), self._scatter(j), growth)
            mean += kept * curvature * self._damping(j) / self.rate + at.loss - counted
        if not (first + extra > 0 and loss > 0):
            return np.full(len(change), mean)
        # Each part of the loss is a sum of squares, so its third cumulant is about a gamma law's.
        loss = max(loss, counted) if target.debiased else loss
        third = 2 * first**2 / loss + (2 * extra**2 / extra_loss if extra_loss > 0 else 0)
        deviation = np.sqrt(first + extra)
        skewness = min(max(third / deviation**3, 2 * deviation / loss), np.sqrt(8))
        scores = change.mean() - change + np.sqrt(extra) * spare
        return mean - deviation * skewed(scores / scores.std(), skewness)

    def _leak(self, i: int, cluster: tuple[int, ...]) -> tuple[float, float]:
        """tr C and ‖C‖², for the limiting covariance C of the loadings outside the cluster."""
        if (i, cluster) in self._known:
            return self._known[i, cluster]
        at, kappa = self.laws.point(i), self.laws.arithmetic.kappa
        if kappa == 0 and not self.laws.normalized:  # then C is diagonal in the eigenbasis
            size, far = self.size(i), (j for j in range(len(self.spikes)) if j not in cluster)
            spikes = np.array(
                [finite_n.spike_leak(at, size, self.spikes[j], self.size(j)) for j in far]
            )
            trace = at.loss * self.laws.noise.share * self.rate + spikes.sum()
            leak = trace, finite_n.counted_leak_square(at, size) * self.rate + spikes @ spikes
        else:
            frame = self.laws.frame(i, Identity(self.geometry.p), own=cluster)
            terms = fluctuations.tilt(frame, at.root_L0)
            leak = rule.variance(terms, Batched(kappa)).norms()
        self._known[i, cluster] = leak
        return leak
