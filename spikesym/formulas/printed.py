"""Yin and Zhou's 21 terms V_ij as printed in arXiv:2408.13848v1: the rule, with three changes."""

from dataclasses import replace
from typing import Any

from spikesym.formulas import fluctuations, rule
from spikesym.formulas.fluctuations import Frame

N_PRINTED = 6
OPPOSITE_SIGN = {(1, 3), (2, 3), (3, 4), (3, 5), (3, 6)}
WITHOUT_RESOLVENT = {(1, 3), (2, 3)}
OVER_PSI = {(2, 5), (2, 6), (3, 4), (3, 5), (3, 6)}


def printed_term(i: int, j: int, frame: Frame, in_bulk: Any, arithmetic: rule.Arithmetic) -> Any:
    """V_ij for i ≤ j, where `in_bulk` is the direction's part in the bulk's space."""
    if (i, j) in WITHOUT_RESOLVENT:
        frame = replace(frame, r_bulk=in_bulk / frame.at.alpha)
    deltas = fluctuations.projection(frame)
    term = rule.covariance(deltas[i - 1], deltas[j - 1], arithmetic)
    if (i, j) in OVER_PSI:
        term = term / frame.at.psi
    return -term if (i, j) in OPPOSITE_SIGN else term
