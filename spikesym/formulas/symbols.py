"""The symbols in which the formulas are written."""

from sympy import Symbol

alpha = Symbol("alpha", positive=True)
y = Symbol("y", positive=True)
kappa = Symbol("kappa", real=True)

# The spike functions at alpha, before a bulk is chosen.
phi = Symbol("phi")
psi = Symbol("psi")
psi_prime = Symbol("psi_prime")
phi_prime = Symbol("phi_prime")
phi_second = Symbol("phi_second")
phi_third = Symbol("phi_third")
L0 = Symbol("L0")
L0_prime = Symbol("L0_prime")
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
