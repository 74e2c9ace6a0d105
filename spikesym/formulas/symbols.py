"""The symbols in which the formulas are written."""

from typing import Any

from sympy import Symbol


class _Function(Symbol):
    def _latex(self, printer: Any) -> str:
        return LATEX_NAMES[self]


alpha = Symbol("alpha", positive=True)
y = Symbol("y", positive=True)
kappa = Symbol("kappa", real=True)
tau = Symbol("tau", real=True)

# The spike functions at alpha, before a bulk is chosen.
phi = _Function("phi")
psi = Symbol("psi")
psi_prime = _Function("psi_prime")
phi_prime = _Function("phi_prime")
phi_second = _Function("phi_second")
phi_third = _Function("phi_third")
L0 = Symbol("L0")
L0_prime = _Function("L0_prime")
L1 = Symbol("L1")
L2 = Symbol("L2")

LATEX_NAMES = {
    phi: r"\varphi",
    psi_prime: r"\psi'",
    phi_prime: r"\varphi'",
    phi_second: r"\varphi''",
    phi_third: r"\varphi'''",
    L0: "L_0",
    L0_prime: "L_0'",
}
