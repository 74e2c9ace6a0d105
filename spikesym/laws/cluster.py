"""Nearby spikes as one small random matrix, whose entries' joint law comes from the rule."""

import functools
import itertools

import numpy as np

from spikesym._support import check_memory
from spikesym.formulas import finite_n, fluctuations, rule
from spikesym.formulas.rule import Fluctuation
from spikesym.laws.gaussian import gaussian_points, symmetric_matrices
from spikesym.laws.surroundings import Surroundings

_LOG2_POINTS = 14

# A batch of errors with its width. None stands for an independent standard normal variable.
Batch = tuple[Fluctuation | None, int]


class Cluster:
    """The spikes near those of `indices`, seen from the first of them."""

    def __init__(self, around: Surroundings, indices: tuple[int, ...]):
        self.around, self.centre, self.members = around, indices[0], around.cluster(indices)
        self.frame = around.laws.frame(self.centre)
        self._rows, self._columns = np.array(self.members)[np.array(np.tril_indices(len(self)))]

    @functools.cached_property
    def restless(self) -> list[int]:
        """Spikes outside whose push, a scaled χ², adds over 0.1% to the eigenvalue's variance.

        That happens at small n, and at κ = −2, where the first-order variance all but vanishes.
        """
        around, at, i = self.around, self.frame.at, self.centre
        others = np.delete(np.arange(len(around.spikes)), self.members)
        pushes = (
            finite_n.repulsion(at, around.sizes[i], *around.outside(self.members)) / at.phi_prime
        )
        shares = 2 * pushes**2 / around.rate
        return others[shares > 1e-3 * around.scatter(i)].tolist()

    def __len__(self) -> int:
        return len(self.members)

    def _vectors(self) -> tuple[np.ndarray, np.ndarray]:
        size = 12 * len(self._rows) * self.around.geometry.p
        check_memory(size, "this cluster of spikes", "use fewer variables, or simulate")
        return self.around.laws.vector(self._rows), self.around.laws.vector(self._columns)

    def slopes(self) -> Batch:
        """The lower triangle of the matrix's derivative in x."""
        return self.frame.X(*self._vectors(), 0, slope=1), len(self._rows)

    def draw(self, *others: Batch) -> list[np.ndarray]:
        """The matrices, less the centre's spike, and then the other batches' values beside them."""
        around, at = self.around, self.frame.at
        levels = (around.spikes[self._rows] + around.spikes[self._columns]) / 2
        entries = fluctuations.spike_matrix(self.frame, *self._vectors(), levels), len(levels)
        far = around.laws.vector(np.array(self.restless, int))
        couplings = fluctuations.spike_matrix(self.frame, self.frame.v, far, at.alpha)
        batches = [entries, (couplings if self.restless else [], len(self.restless)), *others]
        triangles, couplings_drawn, *values = self._joint_points(batches)
        spikes, noise = around.spikes[list(self.members)], symmetric_matrices(triangles, len(self))
        if around.laws.noise.is_covariance and not around.laws.normalized:
            # A sample covariance is skewed as a Wishart matrix is, which keeps a gap from closing.
            squares = noise / spikes @ noise
            skew = finite_n.skew_coefficient(at, around.scatter(self.centre))
            noise += skew * (squares - squares.mean(axis=0))
        # The pushes' means are counted elsewhere.
        pushes = couplings_drawn**2 @ (1 / (at.alpha - around.spikes[self.restless]))
        noise += (pushes - pushes.mean())[:, None, None] * np.eye(len(self))
        return [np.diag(spikes - around.spikes[self.centre]) + noise, *values]

    def _joint_points(self, batches: list[Batch]) -> list[np.ndarray]:
        ends = np.cumsum([0, *(width for _, width in batches)])
        joint = np.zeros((ends[-1], ends[-1]))
        for a, b in itertools.combinations_with_replacement(range(len(batches)), 2):
            rows, columns = slice(*ends[a : a + 2]), slice(*ends[b : b + 2])
            first, second = batches[a][0], batches[b][0]
            if first is None or second is None:
                joint[rows, columns] = a == b
            else:
                limiting = rule.covariance(first, second, self.around.laws.arithmetic)
                joint[rows, columns] = limiting / self.around.rate
            joint[columns, rows] = joint[rows, columns].T
        return np.split(gaussian_points(joint, _LOG2_POINTS), ends[1:-1], axis=1)
