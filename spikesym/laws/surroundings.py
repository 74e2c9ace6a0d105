"""Each spike's situation at a given n: how near it is to the others and to the transition."""

import numpy as np

from spikesym.formulas import finite_n, fluctuations
from spikesym.laws.first_order import FirstOrder

# Gaps are in standard deviations. Beyond _FAR, perturbation errs by about 0.1% of a variance.
TIED, NEAR, _FAR = 3.0, 8.0, 30.0
MAX_CLUSTER, _USUAL_CLUSTER = 20, 5
# The change in φ′ over one standard deviation at which the laws are no longer to be trusted.
WINDOW = 0.13
# Within this many standard deviations of the bulk, some samples swap a spike with it.
CROWDED = 5.0


class Surroundings:
    def __init__(self, first_order: FirstOrder):
        self.laws, self.geometry, self.rate = first_order, first_order.geometry, first_order.rate
        self.spikes = self.geometry.spikes
        self.sizes = np.array([first_order.noise.size(i) for i in range(len(self.spikes))])

    def gaps(self, i: int) -> np.ndarray:
        """From spike i to every spike, in standard deviations."""
        variances = finite_n.gap_variance(self.laws.point(i), self.sizes[i], self.sizes)
        return np.abs(self.spikes - self.spikes[i]) * np.sqrt(self.rate / variances)

    def nonlinearity(self, i: int) -> float:
        return float(np.sqrt(finite_n.nonlinearity(self.laws.point(i), self.sizes[i]) / self.rate))

    def crowding(self, i: int) -> float:
        """The sample spike's standard deviation over its distance from the population's bulk.

        An eigenvector divides by that distance. With few variables it can be a few standard
        deviations while φ′ is still near 1, so `nonlinearity` does not see it.
        """
        return (self.scatter(i) / self.rate) ** 0.5 / self.geometry.distance_to_bulk(i)

    def damping(self, i: int) -> float:
        """Second-order terms diverge in the transition's window, and are faded out there."""
        return 1 / (1 + (self.nonlinearity(i) / (2 * WINDOW)) ** 4)

    def scatter(self, i: int) -> float:
        """The limiting variance of the spike's own entry in the cluster's matrix."""
        if ("scatter", i) not in self.laws.cache:
            frame = self.laws.frame(i)
            terms = fluctuations.spike_matrix(frame, frame.v, frame.v, frame.at.alpha)
            self.laws.cache["scatter", i] = self.laws.covariance(terms, terms)
        return self.laws.cache["scatter", i]

    def cluster(self, indices: tuple[int, ...]) -> tuple[int, ...]:
        """These spikes and their neighbours, in the order of their sample eigenvalues."""
        gaps = np.min([self.gaps(i) for i in indices], axis=0)
        # At small n even a far larger spike is few of its own deviations away, but it does not mix.
        ratios = self.spikes / self.spikes[indices[0]]
        gaps[(gaps > 0) & ((ratios < 1 / 3) | (ratios > 3))] = np.inf
        if np.count_nonzero(gaps < TIED) > MAX_CLUSTER:
            raise ValueError(
                f"finite-n laws are limited to {MAX_CLUSTER} nearly tied spikes; simulate instead"
            )
        count = max(np.sum(gaps < NEAR), min(np.sum(gaps < _FAR), _USUAL_CLUSTER))
        chosen = np.argsort(gaps, kind="stable")[: min(count, MAX_CLUSTER)].tolist()
        return tuple(sorted(chosen, key=self.geometry.ranks.__getitem__))

    def outside(self, cluster: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The other spikes, and their sizes."""
        return np.delete(self.spikes, cluster), np.delete(self.sizes, cluster)

    def push(self, i: int, cluster: tuple[int, ...]) -> float:
        """Their shift of spike i's sample eigenvalue."""
        shifts = finite_n.repulsion(self.laws.point(i), self.sizes[i], *self.outside(cluster))
        return float(shifts.sum() / self.rate)
