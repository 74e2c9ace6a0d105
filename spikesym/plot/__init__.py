"""Figures of the laws. Each draws on given or new matplotlib axes, and returns them."""

from spikesym.plot.bulk import spectrum
from spikesym.plot.terms import variance_terms
from spikesym.plot.transition import phase_transition

__all__ = ["phase_transition", "spectrum", "variance_terms"]
