"""The symbols in which `variance_term` is written.

`alpha` is the spike, `y` the number of bulk variables per observation, `kappa` the entries' excess
kurtosis, and `tau`² the squared length of the direction's part in the spike's eigenspace. Each
inner product of the population's vectors is a symbol too, such as `TG_TG__TG_ws` for
(T_G∘T_G)·(T_G∘w_s); `inner_products` lists them.
"""

import itertools

from spikesym.formulas.symbols import L0, L2, L0_prime, alpha, kappa, phi_prime, tau, y
from spikesym.formulas.table import N_TERMS, InnerProduct, variance_term

__all__ = ["L0", "L2", "L0_prime", "alpha", "inner_products", "kappa", "phi_prime", "tau", "y"]

_PAIRS = itertools.combinations_with_replacement(range(1, N_TERMS + 1), 2)
inner_products = sorted(
    set().union(*(variance_term(i, j, None).atoms(InnerProduct) for i, j in _PAIRS)), key=str
)
globals().update({symbol.name: symbol for symbol in inner_products})
