"""Li, Cai, Poor and Chen's error rates and conditions, term by term. Constants are left out.

Each function takes the spikes, the forms a·v of a unit direction a on their eigenvectors, and the
number of the eigenvector in question. It returns groups of named terms. The group "margins" holds
what must be positive for the rest to be defined, each under the cause of its failure.
"""

import functools
from collections.abc import Sequence

import sympy
from sympy import Abs, Add, Expr, Rational, log, sqrt

Groups = dict[str, dict[str, Expr]]

# SymPy would compare every pair of symbols, in vain.
Max = functools.partial(sympy.Max, evaluate=False)
Min = functools.partial(sympy.Min, evaluate=False)


class _Signal:
    """The quantities in which both sets of rates are written: (2.2) to (2.4)."""

    def __init__(self, values: Sequence[Expr], forms: Sequence[Expr], index: int, n: Expr) -> None:
        self.rank = len(values)
        self.value, self.form = values[index], Abs(forms[index])
        # Each other eigenvalue, with its gap and its form.
        self.others = [
            (value, Abs(self.value - value), Abs(form))
            for k, (value, form) in enumerate(zip(values, forms, strict=True))
            if k != index
        ]
        self.largest, self.smallest = Max(*map(Abs, values)), Min(*map(Abs, values))
        self.condition = self.largest / self.smallest
        self.gap = Min(*(gap for _, gap, _ in self.others)) if self.others else self.largest
        self.leakage = Add(*(form / gap for _, gap, form in self.others))
        self.logarithm = log(n * self.condition * self.largest / self.gap)
        self.outside = 1 - Add(*(form**2 for form in forms))
        self.margins = {
            "the spike is tied with another, so that its eigenvector is not defined": self.gap,
            "the loadings' squares sum to more than 1": self.outside + Rational(1, 10**9),
        }


def denoising(
    spikes: Sequence[Expr], forms: Sequence[Expr], index: int, n: Expr, sigma: Expr
) -> Groups:
    s = _Signal(spikes, forms, index, n)
    return {
        "margins": {"a spike is zero": s.smallest, **s.margins},
        "error": {  # (3.5)
            "own": sigma**2 * s.rank * log(n) / s.gap**2 * s.form,
            "neighbours": sigma * sqrt(s.rank * s.logarithm) * s.leakage,
            "noise": sigma * sqrt(s.logarithm) / Abs(s.value),
        },
        "plug_in_bias": {"own": sigma**2 * n / s.value**2 * s.form},  # (3.9)
        "lower_bound": {  # (3.8)
            "own": sigma**2 / s.gap**2 * s.form,
            "neighbours": sigma * Max(0, *(form / gap for _, gap, form in s.others)),
            "noise": sigma / Abs(s.value),
        },
        "conditions": {  # (3.3) and (3.7)
            "signal": sigma * sqrt(n) / s.smallest,
            "rank": s.rank * log(n) ** 2 / n,
            "gap": sigma * sqrt(s.rank) * log(n) / s.gap,
            "davis_kahan_gap": sigma * sqrt(n) / s.gap,
        },
    }


def pca(
    spikes: Sequence[Expr], forms: Sequence[Expr], index: int, n: Expr, p: Expr, sigma: Expr
) -> Groups:
    noise, y = sigma**2, p / n
    values = [spike - noise for spike in spikes]  # the paper's λ*
    s = _Signal(values, forms, index, n)
    own, top = s.value + noise, s.largest + noise
    # The variances of the angles toward each other spike, and toward one direction of the bulk.
    angles = [((value + noise) * own / (gap**2 * n), form) for value, gap, form in s.others]
    bulk_angle = own * noise / (s.value**2 * n)
    white = noise * (y + sqrt(y))
    perturbation = s.largest * sqrt(s.rank / n) + sqrt(s.largest * noise * y) + white
    return {
        "margins": {"a spike is not above the bulk, σ²": Min(*values), **s.margins},
        "error": {  # (3.15)
            "own": top * own * s.rank * log(n) / (s.gap**2 * n) * s.form,
            "neighbours": sqrt(own * top * (s.condition**2 + s.rank) * s.logarithm / n) * s.leakage,
            "noise": sqrt(top * noise * s.rank / n) * s.condition / s.value * log(n) ** 2,
        },
        "plug_in_bias": {"own": p * bulk_angle * s.form},  # (3.19)
        "lower_bound": {  # Theorem 4
            "own": Max(0, *(angle for angle, _ in angles)) * s.form,
            "neighbours": Max(0, *(sqrt(angle) * form for angle, form in angles)),
            "noise": sqrt(bulk_angle * Max(0, s.outside)),
        },
        "conditions": {  # (3.13a), (3.13b), (3.20), and the gap of section 3.2
            "signal": perturbation * log(n) ** 2 / s.smallest,
            "gap": top * sqrt(s.rank / n) * log(n) / s.gap,
            "sample_size": Max(bulk_angle, *(angle for angle, _ in angles)),
            "davis_kahan_gap": (s.value / sqrt(n) + sqrt(s.value * noise * y) + white) / s.gap,
        },
    }
