"""The weight that a sample eigenvector loses to directions outside its cluster.

The loss is a sum of squared loadings. If C is their limiting covariance, its first three cumulants
are tr C/n, 2 tr C²/n² and 8 tr C³/n³. L0 and the first-order variance count only the Gaussian
bulk's share of the first two.
"""

import numpy as np

from spikesym.formulas import finite_n, fluctuations, rule
from spikesym.laws.arithmetic import Batched
from spikesym.laws.cluster import Cluster
from spikesym.laws.distributions import skewed
from spikesym.populations.structured import Identity

_POWERS, _CHI_SQUARED = np.array([1, 2, 3]), np.array([1, 2, 8])


def _gamma_third_cumulant(mean: float, variance: float) -> float:
    return 2 * variance**2 / mean if mean > 0 else 0.0


class Leakage:
    def __init__(self, cluster: Cluster):
        self.around, at, rate = cluster.around, cluster.frame.at, cluster.around.rate
        self.counted_loss = at.loss * self.around.laws.noise.share
        square = finite_n.counted_leak_square(at, self.around.sizes[cluster.centre])
        self.counted_scatter = 2 * square / rate
        key, cache = ("leak", cluster.centre, cluster.members), self.around.laws.cache
        if key not in cache:
            cache[key] = self._cumulants(cluster)
        self.loss, self.scatter, self.third = np.maximum(cache[key], 0)  # a zero may round below

    def _cumulants(self, cluster: Cluster) -> np.ndarray:
        around, laws, at = self.around, self.around.laws, cluster.frame.at
        if laws.arithmetic.kappa == 0 and not laws.normalized:  # C is diagonal in the eigenbasis
            others = around.outside(cluster.members)
            leaks = finite_n.spike_leak(at, around.sizes[cluster.centre], *others) / around.rate
            counted = self.counted_loss, self.counted_scatter
            from_spikes = np.sum(leaks[:, None] ** _POWERS, axis=0) * _CHI_SQUARED
            return from_spikes + np.array([*counted, _gamma_third_cumulant(*counted)])
        frame = laws.frame(cluster.centre, Identity(around.geometry.p), own=cluster.members)
        loadings = fluctuations.tilt(frame, at.root_L0)
        traces = rule.variance(loadings, Batched(laws.arithmetic.kappa)).power_traces()
        return traces * _CHI_SQUARED / float(around.rate) ** _POWERS

    def change_of_weight(
        self,
        j: int,
        moved: np.ndarray,
        by_level: np.ndarray,
        by_slope: np.ndarray,
        along_direction: np.ndarray,
        spare: np.ndarray,
        debiased: bool,
    ) -> np.ndarray:
        """Spike j's weight on the cluster, less L0, from its two first-order parts.

        `by_level` follows the eigenvalue, which has `moved`, and de-biasing removes it. `by_slope`
        is the scatter of the loadings on the bulk. `along_direction` is the part of the loss
        that the statistic's own direction sees, and `spare` is independent standard normal noise.
        """
        around, at, loss = self.around, self.around.laws.point(j), self.loss
        extra_loss, extra = loss - self.counted_loss, max(self.scatter - self.counted_scatter, 0)
        # Normalization can remove most of the loss, and each part of the variance goes with it.
        kept = finite_n.kept_level(loss / self.counted_loss if extra_loss < 0 else 1)
        by_level = (kept - debiased) * by_level
        if self.scatter < self.counted_scatter:
            by_slope = by_slope * np.sqrt(self.scatter / self.counted_scatter)
        change = by_level + by_slope
        mean = change.mean() - extra_loss
        if not debiased:
            noise = around.laws.noise
            bend = finite_n.overlap_curvature(
                at, around.sizes[j], around.scatter(j), noise.growth(at.alpha)
            )
            mean += kept * bend * around.damping(j) / around.rate + at.loss * (1 - noise.share)
        # Both parts are steeper where the eigenvalue falls toward the bulk.
        steep = 1 / np.clip(1 + moved * finite_n.inverse_distance(at) * around.damping(j), 0.5, 2)
        first = np.var(by_level * steep + by_slope * steep**2)
        if not (first + extra > 0 and loss > 0):
            return np.full(len(change), mean)
        # The counted part is skewed about as a gamma law is, and the extra part has the rest.
        loss = self.counted_loss if debiased else min(loss, self.counted_loss)
        rest = self.third - _gamma_third_cumulant(
            loss, min(self.scatter, self.counted_scatter, first)
        )
        total, seen = first + extra, min(along_direction.var(), first + extra)
        from_extra = min(seen, extra)
        first, extra = max(first - seen + from_extra, 0), extra - from_extra
        rest -= np.sqrt(8 * seen) * from_extra
        third = _gamma_third_cumulant(loss, first) + (0 if extra else max(rest, 0))
        losses = skewed(-change, first, third) + skewed(spare, extra, rest)
        losses += along_direction - along_direction.mean()
        return mean - losses * np.sqrt(total / losses.var())
