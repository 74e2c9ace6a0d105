"""The named spectra

Each line is m(z) = ∫ t/(z − t) dH(t) for a law on [a, b], so that ψ = 1 + y m. Here
ρ = √(z − a) √(z − b): two roots, since the root of the product has the wrong sign below the bulk.
The other bulk moments are derivatives of m. These forms cancel far from the bulk, so the library
computes with rearranged ones, which are checked against them as far out as z = 10¹².
"""

import mpmath
import sympy
from sympy import Poly, Rational, cancel, div, factor, log, sqrt, symbols

import spikesym as ss
from derivations.tools import require_close, require_equal, show

z, t, rho = symbols("z t rho")
a, b, c, r, q, sigma = symbols("a b c r q sigma", positive=True)

# The arcsine law is that of t = c + r(w + 1/w)/2, for w uniform on the unit circle. Put
# z = c + r(ζ + 1/ζ)/2 with |ζ| < 1. The mean of 1/(z − t) is the residue at w = ζ, which is 1/ρ.
w, zeta = symbols("w zeta")
on_circle = c + r * (w + 1 / w) / 2
outside = on_circle.subs(w, zeta)
residue = cancel((w - zeta) / (w * (outside - on_circle))).subs(w, zeta)
require_equal("the residue", 1 / residue**2, (outside - c - r) * (outside - c + r))


def from_arcsine(weight, low, high):
    """m(z) for dH = weight(t) dt/(π √((high − t)(t − low))), where t·weight is a polynomial."""
    quotient, remainder = div(cancel(t * weight), z - t, t)
    circle = on_circle.subs({c: (low + high) / 2, r: (high - low) / 2}, simultaneous=True)
    mean = quotient.subs(t, circle).expand().coeff(w, 0)
    # The remainder is a multiple of ρ², unless it is constant.
    multiple = cancel(remainder / ((z - low) * (z - high)))
    return factor(mean + (multiple * rho if Poly(remainder, z).degree() else remainder / rho))


semicircle = c - r, c + r
marchenko_pastur = sigma**2 * (1 - sqrt(q)) ** 2, sigma**2 * (1 + sqrt(q)) ** 2

# The AR(1) spectrum is t = (1 − r²)/(1 − 2r cos θ + r²) for a uniform θ, which has the weight 1/t.
autoregressive = low, high = (1 - r) / (1 + r), (1 + r) / (1 - r)
cosine = (1 + r**2 - (1 - r**2) / t) / (2 * r)
require_equal("AR(1)", cosine.diff(t) ** 2 / (1 - cosine**2), 1 / (t**2 * (high - t) * (t - low)))


def dome(low, high):
    return (high - t) * (t - low)


antiderivative = -t - z * log(z - t)
require_equal("the uniform's integral", antiderivative.diff(t), t / (z - t))
integral = antiderivative.subs(t, b) - antiderivative.subs(t, a)
logarithm = sympy.logcombine(integral.coeff(z), force=True)
uniform = z * logarithm / (b - a) + cancel(integral.subs(z, 0) / (b - a))

LAWS = {
    ss.Uniform(a, b): (uniform, (a, b)),
    ss.Semicircle(c, r): (from_arcsine(2 * dome(*semicircle) / r**2, *semicircle), semicircle),
    ss.MarchenkoPastur(q, sigma**2): (
        from_arcsine(dome(*marchenko_pastur) / (2 * q * sigma**2 * t), *marchenko_pastur),
        marchenko_pastur,
    ),
    ss.Autoregressive(r): (from_arcsine(1 / t, *autoregressive), autoregressive),
}

NUMBERS = {a: 1, b: 2, c: 2, r: Rational(3, 5), q: Rational(1, 3), sigma: 2}
for H, (m, (low, high)) in LAWS.items():
    # M(j, k) = ∫ tʲ/(z − t)ᵏ dH. Multiplying by t = z − (z − t) raises j, and −d/dz raises k.
    M = {(1, 1): m.subs(rho, sqrt(z - low) * sqrt(z - high)).subs(NUMBERS)}
    M[1, 2] = -M[1, 1].diff(z)
    M[2, 2] = z * M[1, 2] - M[1, 1]
    M[2, 3] = -M[2, 2].diff(z) / 2
    M[2, 4] = -M[2, 3].diff(z) / 3

    nodes = [H.subs(NUMBERS).moment(z, *order) for order in M]
    textbook = [H.moment(z, *order).doit().subs(NUMBERS) for order in M]
    forms = sympy.lambdify(z, [list(M.values()), textbook], "mpmath", cse=True)
    in_floats, to_digits = ss.lambdify([z], nodes), ss.lambdify([z], nodes, dps=40)
    for point in (0.125, 11.0, 1e12, -1 + 1j):
        with mpmath.workdps(150):
            derived, expanded = forms(mpmath.mpmathify(point))
            routes = [(expanded, 1e-60), (to_digits(point), 1e-39), (in_floats(point), 1e-14)]
            for values, tolerance in routes:
                for order, exact, value in zip(M, derived, values, strict=True):
                    require_close(f"M{order} of {H} at {point}", exact, value, tolerance)

RESULTS = {sympy.latex(H): m for H, (m, _) in LAWS.items()}

if __name__ == "__main__":
    show(RESULTS)
