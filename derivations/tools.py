"""What the derivations share: two ways to fail, an expectation, and a way to print."""

import math

import numpy as np
import sympy


def require_equal(what, derived, stated):
    """Fail unless two expressions are one rational function, once roots of squares are taken."""
    difference = sympy.sympify(derived - stated).replace(
        lambda node: node.is_Pow and not node.exp.is_Integer,
        lambda root: sympy.factor(root.base) ** root.exp,
    )
    if sympy.expand(sympy.together(difference).as_numer_denom()[0]) != 0:
        raise AssertionError(f"{what}: derived {derived}, but stated {stated}")


def require_close(what, derived, stated, tolerance=1e-10):
    """Fail unless two numbers or arrays agree, relative to the largest entry derived."""
    derived, stated = np.asarray(derived), np.asarray(stated)
    if not np.max(np.abs(derived - stated)) <= tolerance * np.max(np.abs(derived)):
        raise AssertionError(f"{what}: derived {derived}, but stated {stated}")


def covariance(first, second, variables, kurtosis=0):
    """The covariance of two quadratics in independent, symmetric variables of variance 1."""
    moments = [1, 0, 1, 0, 3 + kurtosis]

    def mean(polynomial):
        terms = sympy.Poly(polynomial, *variables).terms()
        return sum(c * math.prod(moments[power] for power in powers) for powers, c in terms)

    return mean(first * second) - mean(first) * mean(second)


def show(results):
    for name, expr in results.items():
        print(f"{name} = {expr}")
