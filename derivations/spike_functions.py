"""The spike functions

Everything follows from φ(x) = x ψ(x), where ψ(x) = 1 + y ∫ t/(x − t) dH(t). The covariance of the
fluctuations at two points carries the factor h(x, x′) = (x − x′)/(φ(x) − φ(x′)), and L2 is the
mixed derivative of L0(x) L0(x′) h(x, x′) at x = x′ = α.
"""

from sympy import Integer, factor, factorial, symbols

import spikesym as ss
from derivations.tools import require_equal, show
from spikesym.formulas import symbols as s
from spikesym.formulas.spike_functions import DEFINITIONS

x, y = s.alpha, s.y
H = ss.GeneralSpectrum("H")

# Two free atoms stand for H, so that SymPy does the differentiating.
t1, t2, w = symbols("t_1 t_2 w", positive=True)
psi = 1 + y * (w * t1 / (x - t1) + t2 / (x - t2)) / (1 + w)
phi = x * psi
derived = {s.psi: psi, s.phi: phi, s.L0: x * phi.diff(x) / phi}
derived[s.L0_prime] = derived[s.L0].diff(x)
derived[s.L1] = x * phi.diff(x, 2) / (phi * phi.diff(x))

# Near the diagonal, with x = α + u and x′ = α + v, the quotient in h is a polynomial.
u, v = symbols("u v")
slopes = {1: s.phi_prime, 2: s.phi_second, 3: s.phi_third}
h = 1 / sum(slope / factorial(k) * factor((u**k - v**k) / (u - v)) for k, slope in slopes.items())
on_diagonal = {u: 0, v: 0}
mixed = ((s.L0 + s.L0_prime * u) * (s.L0 + s.L0_prime * v) * h).diff(u, v).subs(on_diagonal)

in_psi = {symbol: DEFINITIONS[symbol] for symbol in (s.L0, s.L1)}
require_equal("L2", mixed.subs(in_psi), DEFINITIONS[s.L2].subs(in_psi))

derived[s.L2] = mixed.xreplace(derived | {slope: phi.diff(x, k) for k, slope in slopes.items()})
for point in ((7, 1, 2, 3, 1), (3, 1, 9, 2, 5), (1, 4, 6, 1, 2)):  # above, between and below
    at = dict(zip((x, t1, t2, w, y), map(Integer, point), strict=True))
    for symbol, expr in derived.items():
        stated = getattr(ss, symbol.name)(x, y, H).subs(H, ss.Discrete([t1, t2], [w, 1]))
        require_equal(symbol, expr.xreplace(at), stated.xreplace(at))

RESULTS = {
    r"\psi": ss.psi(x, y, H),
    "L_0": DEFINITIONS[s.L0],
    "L_0'": DEFINITIONS[s.L0_prime],
    "L_1": DEFINITIONS[s.L1],
    "h": h.subs(on_diagonal),
    r"\partial_x h": h.diff(u).subs(on_diagonal),
    r"\partial_x \partial_{x'} h": factor(h.diff(u, v).subs(on_diagonal)),
    "L_2": DEFINITIONS[s.L2],
}

if __name__ == "__main__":
    show(RESULTS)
