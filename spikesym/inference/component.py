"""The inference on each separated component of a sample."""

import numpy as np

from spikesym.inference.error_laws import FormError, SpikeError
from spikesym.inference.frame import Frame
from spikesym.inference.influence import Influence, StandardizedInfluence
from spikesym.inference.rank import TIE_CUTOFF, count_separated
from spikesym.inference.sample import Sample


def separated_components(sample: Sample, requested: int) -> list["Component"]:
    """Those of the first `requested` components that stand clear of the bulk."""
    count = count_separated(sample.eigenvalues, sample.dof, requested)
    frame = Frame(sample, count)
    return [Component(frame, index) for index in range(min(count, requested))]


class Component:
    """The estimates for one spike, and their errors.

    `ties` lists the adjacent spikes from which it cannot be told apart. `expected_overlap` is the
    squared cosine with the population's vector when every error is counted, not only L̂0's.
    """

    def __init__(self, frame: Frame, index: int) -> None:
        sample, eigenvalues = frame.sample, frame.sample.eigenvalues
        kind = StandardizedInfluence if sample.standardize else Influence
        self._influence = influence = kind(frame, index)
        self.overlap, self.loadings = influence.at.overlap, influence.vector

        close = np.abs(eigenvalues - eigenvalues[index]) < TIE_CUTOFF * influence.tie_scales
        self.ties = [j for j in (index - 1, index + 1) if 0 <= j < frame.count and close[j]]
        # Without its three largest observations, this direction would not even hold its rank.
        share = np.partition(influence.shares, -3)[-3:].sum()
        self._carried = share > 1 / 2 and eigenvalues[index] * (1 - share) < eigenvalues[index + 1]

        # The vector turns toward the other spikes and the top of the bulk. The widest turn is
        # treated exactly.
        others = np.delete(frame.axes[: frame.count + 1], index, axis=0)
        turns = influence.form_variances(others.T)
        self._neighbour, self._turn = others[turns.argmax()], turns.max()
        variances = np.concatenate([influence.form_variances(b) for b in sample.column_blocks()])
        # The squared length of an unbiased v̂ is 1 plus the sum of its entries' variances.
        self.expected_overlap = 1 / (1 + variances.sum())
        counted = 1 / self.overlap - 1
        self._stretch = np.sqrt((1 + max(variances.sum() - self._turn, 0)) / (1 + counted))
        # Standardizing can take away much of the bulk's noise that the formula for L0 counts.
        noise = max(variances.sum() - turns[:-1].sum(), 0)
        kept = noise / counted if noise < counted else 1
        lesser_turns = np.sort(turns[:-1])[:-1] * self.overlap
        self._length_variance = (
            influence.at.length_variance * kept**2 + lesser_turns @ lesser_turns / 2
        )

        self.loadings_error = self._form_error(self.loadings, self._neighbour, variances, 1.0)
        self.spike_error = self._spike_error(sample.unit**2)

    def form_error(self, direction: np.ndarray) -> FormError:
        (variance,) = self._influence.form_variances(direction[:, None])
        value, beside = self.loadings @ direction, self._neighbour @ direction
        return self._form_error(value, beside, variance, float(np.linalg.norm(direction)))

    def chance_if_aligned(self, direction: np.ndarray) -> float:
        """The p-value of the hypothesis that this unit direction is the population's vector."""
        error = self.form_error(direction)
        # The jackknife then counts all the variance twice. It grows with the very error under
        # test, while the formula knows nothing of heavy tails: take their geometric mean.
        formula = self._length_variance
        jackknife = (error.rest / self._stretch) ** 2 + formula
        return error.chance_of_deficit(np.sqrt(np.sqrt(formula * jackknife / 2)))

    def _form_error(
        self, value: np.ndarray, beside: np.ndarray, variance: np.ndarray, bound: float
    ) -> FormError:
        """From the jackknife's variance, and the form of the neighbour's sample vector."""
        length = np.minimum(value**2 * self._length_variance, variance / 2)
        turn = np.minimum(beside**2 * self._turn, variance - 2 * length)
        angle = np.sqrt(self._turn * self.overlap)
        return FormError(
            value=value,
            centre=value * self._stretch,
            rest=np.sqrt(variance - length - turn) * self._stretch,
            beside=np.sqrt(turn) / (angle or 1) * self._stretch,
            angle=angle,
            bound=bound,
            carried=self._carried,
        )

    def _spike_error(self, unit: float) -> SpikeError:
        spike = self._influence.at.spike
        centre = spike * np.exp(-self._influence.spike_bias())
        # Satterthwaite's degrees of freedom, for the mean of these squares.
        squares = self._influence.spike_moves() ** 2
        scatter = squares.var() / (squares.mean() ** 2 or 1)
        dof = 2 * len(squares) / max(scatter, 2)
        relative = np.sqrt(self._influence.spike_variance()) / centre
        return SpikeError(spike * unit, centre * unit, relative, dof, self._carried)
