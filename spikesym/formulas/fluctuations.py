"""Each statistic's first-order error, times √n, as terms in the fields X and D of the rule."""

from dataclasses import dataclass
from typing import Any

from spikesym.formulas.point import Point
from spikesym.formulas.rule import D, Fluctuation, X


@dataclass(eq=False)
class Frame:
    """A spike α and a direction a, resolved along the population's eigenvectors vⱼ.

    With τⱼ = vⱼ·a: T = Σ τⱼvⱼ over the spike's own eigenspace, and r = Σ τⱼvⱼ/(α − tⱼ) over the
    rest. A projection needs r split into the other spikes' part and the bulk's.
    """

    geometry: Any
    at: Point
    normalized: bool
    v: Any = None
    a: Any = None
    T: Any = None
    r: Any = None
    r_spikes: Any = None
    r_bulk: Any = None
    # The bulk's response to normalization; None where it vanishes. c_P comes times τ or τ².
    c_lambda: Any = None
    c_P: Any = None

    def X(self, a: Any, b: Any, weight: Any, slope: Any = 0) -> Fluctuation:
        return [X(self.geometry, self.at, a, b, weight, slope)]

    def D(self, d: Any, weight: Any) -> Fluctuation:
        return [D(self.geometry, d, weight)] if self.normalized and d is not None else []


def bulk_responses(at: Point, diagonal_12: Any, diagonal_23: Any) -> tuple[Any, Any]:
    """c_λ and c_P, from (1/n) Σ_bulk (vₗ∘vₗ) tₗʲ/(α − tₗ)ᵏ for (j, k) = (1, 2) and (2, 3)."""
    c_lambda = at.alpha * diagonal_12 / at.psi
    return c_lambda, 2 * at.alpha * diagonal_23 / at.psi + at.L0 * c_lambda


def spike_matrix(f: Frame, rows: Any, columns: Any, level: Any, weight: Any = 1) -> Fluctuation:
    """Entries of the matrix, on the spikes' space, whose eigenvalues are the de-biased ones.

    `level` is the mean of the two spikes that an entry joins.
    """
    return f.X(rows, columns, weight) + f.D(rows * columns * level, -weight)


def eigenvalue(
    f: Frame, row: Any, column: Any, on_diagonal: bool, relative: bool, debiased: bool
) -> Fluctuation:
    """An entry of the matrix whose eigenvalues are the errors. A simple spike has just one."""
    if debiased:
        return spike_matrix(f, row, column, f.at.alpha)
    unit = f.at.phi if relative else 1
    bulk = f.D(f.c_lambda, -f.at.phi / unit) if on_diagonal else []
    return spike_matrix(f, row, column, f.at.alpha, f.at.phi_prime / unit) + bulk


def projection(f: Frame) -> list[Fluctuation]:
    """Δ1, …, Δ8 for the squared projection. Without normalization the last five are empty."""
    alpha, L0, L0_prime = f.at.alpha, f.at.L0, f.at.L0_prime
    return [
        f.X(f.T, f.T, L0_prime, slope=L0),
        f.X(f.T, f.r_spikes, 2 * L0),
        f.X(f.T, f.r_bulk, 2 * L0),
        f.D(f.T * f.a, L0),
        f.D(f.T * f.T, -(L0 + alpha * L0_prime)),
        f.D(f.T * f.r_spikes, -2 * alpha * L0),
        f.D(f.T * f.r_bulk, -2 * alpha * L0),
        f.D(f.c_P, 1),
    ]


def overlap(f: Frame, weight: Any = 1) -> Fluctuation:
    """τ times the error of (v·ẑ)²; the overlap itself has a = v."""
    at = f.at
    return (
        f.X(f.v, f.T, weight * at.L0_prime, slope=weight * at.L0)
        + f.D(f.v * f.T, -weight * at.alpha * at.L0_prime)
        + f.D(f.c_P, weight)
    )


def tilt(f: Frame, weight: Any = 1) -> Fluctuation:
    """The sample vector's turn toward the part of a that is outside the spike's eigenspace."""
    d = f.v * (f.at.alpha * f.r - (f.a - f.T) / 2) if f.normalized else None
    return f.X(f.v, f.r, weight) + f.D(d, -weight)


def plug_in_loading(f: Frame) -> Fluctuation:
    return overlap(f, 1 / (2 * f.at.root_L0)) + tilt(f, f.at.root_L0)


def debiased_loading(f: Frame) -> Fluctuation:
    return f.X(f.v, f.T / 2, 0, slope=1) + tilt(f)
