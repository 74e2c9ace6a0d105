"""The one rule from which every variance and covariance follows.

To first order a statistic's error is a sum of terms in two jointly Gaussian fields. X(x; a, b) is
bilinear in two vectors of the variables' space, the first of them a spike's. D(d) is the sum of the
relative errors of the sample variances, with weights d. Write A = Gᵀa, and so on:

    Cov[X(x; a, b), X(x′; c, e)] = h(x, x′) [(A·C)(B·E) + (A·E)(B·C)] + κ (A∘B)·(C∘E)
    Cov[X(x; a, b), D(d)]        = 2 (Ra∘Rb)·d   + κ (A∘B)·(G∘G)ᵀd
    Cov[D(d), D(d′)]             = 2 d·(R∘R)d′   + κ (G∘G)ᵀd·(G∘G)ᵀd′

The code only multiplies and adds, so it runs alike on abstract vectors, exact ones and floats. A
matrix in place of a vector is a batch of them, one to a column.
"""

import functools
from dataclasses import dataclass
from typing import Any, Protocol

from spikesym.formulas.point import Point


class Arithmetic(Protocol):
    kappa: Any

    def dot(self, left: Any, right: Any) -> Any: ...

    def times(self, first: Any, second: Any) -> Any:
        """The entrywise product of two results of `dot`."""

    def plus(self, first: Any, second: Any) -> Any:
        """Their sum, which is zero if they cancel to rounding."""

    def h_excess(self, first: Point, second: Point) -> Any:
        """h − 1 between two different spikes."""


@dataclass(eq=False)
class X:
    """weight × X(α; a, b) + slope × ∂X/∂x(α; a, b)."""

    geometry: Any
    at: Point
    a: Any
    b: Any
    weight: Any
    slope: Any = 0

    @functools.cached_property
    def Ra(self) -> Any:
        return self.geometry.R @ self.a

    @functools.cached_property
    def Rb(self) -> Any:
        return self.Ra if self.b is self.a else self.geometry.R @ self.b

    @functools.cached_property
    def image(self) -> Any:
        return self.Ra * self.Rb

    @functools.cached_property
    def quartic(self) -> Any:
        return (self.geometry.G.T @ self.a) * (self.geometry.G.T @ self.b)


@dataclass(eq=False)
class D:
    """weight × D(image)."""

    geometry: Any
    image: Any
    weight: Any

    @functools.cached_property
    def spread(self) -> Any:
        return self.geometry.R_squared @ self.image

    @functools.cached_property
    def quartic(self) -> Any:
        return self.geometry.G_squared.T @ self.image


Fluctuation = list[X | D]


def term_covariance(s: X | D, t: X | D, arithmetic: Arithmetic) -> Any:
    dot, times, kappa = arithmetic.dot, arithmetic.times, arithmetic.kappa
    weights = s.weight * t.weight
    fourth = kappa * dot(s.quartic, t.quartic) if kappa != 0 and weights != 0 else 0
    if isinstance(s, D) or isinstance(t, D):
        right = t.spread if isinstance(s, D) and isinstance(t, D) else t.image
        return weights * (2 * dot(s.image, right) + fourth)
    pairing = times(dot(s.a, t.Ra), dot(s.b, t.Rb)) + times(dot(s.a, t.Rb), dot(s.b, t.Ra))
    if s.at is t.at:
        mixed = s.weight * t.slope + s.slope * t.weight
        excess = weights * s.at.h_excess + mixed * s.at.h_x + s.slope * t.slope * s.at.h_xy
    else:  # a slope's two vectors are both its own spike's, so its pairing with another's is zero
        excess = weights * arithmetic.h_excess(s.at, t.at)
    # The classical part comes apart, since at κ = −2 it can cancel and leave only the excess.
    return weights * arithmetic.plus(pairing, fourth) + excess * pairing


def covariance(first: Fluctuation, second: Fluctuation, arithmetic: Arithmetic) -> Any:
    return sum(term_covariance(s, t, arithmetic) for s in first for t in second)


def variance(terms: Fluctuation, arithmetic: Arithmetic) -> Any:
    """Each pair is visited once, so for a batch only the result's symmetric part is meaningful."""
    total = 0
    for i, s in enumerate(terms):
        for t in terms[i:]:
            part = term_covariance(s, t, arithmetic)
            total = total + (part if s is t else 2 * part)
    return total
