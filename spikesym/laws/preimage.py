"""The solution x of φ(x) = z in the upper half plane.

There is exactly one, for z in the upper half plane and for real z inside the sample spectrum
(Silverstein and Choi, "Analysis of the Limiting Spectral Distribution of Large Dimensional Random
Matrices"). Every other root is real or below the axis. Here a step is never longer than the height
of x, and counts as converged only when it is tiny beside that height: so no other root can pass.
"""

import numpy as np

from spikesym.formulas.symbols import phi, phi_prime
from spikesym.laws.spike_map import SpikeMap

# Newton's method squares this relative error in its last step.
_TOLERANCE = 1e-7
# Roots that rounding may have moved by more than this are refined in extended precision.
_WANTED_ACCURACY = 2e-11


def preimage(spike_map: SpikeMap, z: np.ndarray, guess: np.ndarray | None = None) -> np.ndarray:
    """x(z) for a flat array, or a ValueError. A guess must be in the upper half plane."""
    x, doubt = np.full(len(z), np.nan, complex), np.zeros(len(z))
    if guess is not None:
        x, doubt = _newton(spike_map, z, guess, steps=60)
    for reach, noise in ((0.7, 4), (0.2, 100)):
        todo = np.flatnonzero(np.isnan(x))
        if todo.size:
            # Far above the spectrum φ is nearly a shift, and Newton's path leads straight down.
            height = 4 * (1 + spike_map.y) * spike_map.H.components[-1, 1]
            x[todo], doubt[todo] = _newton(
                spike_map, z[todo], z[todo] + 1j * height, int(800 / reach), reach, noise
            )
    if np.isnan(x).any():
        raise ValueError(
            f"the equation of the sample spectrum could not be solved at {z[np.isnan(x)][0]:.17g}"
        )
    todo = np.flatnonzero(doubt > _WANTED_ACCURACY)
    if todo.size:
        refined, _ = _newton(spike_map, z[todo], x[todo].astype(np.clongdouble), steps=8)
        x[todo] = np.where(np.isnan(refined), x[todo], refined)
    return x


def _newton(
    spike_map: SpikeMap,
    z: np.ndarray,
    x: np.ndarray,
    steps: int,
    reach: float = 0.7,
    noise: float = 4,
) -> tuple[np.ndarray, np.ndarray]:
    """The roots (NaN where none was reached), and bounds on their errors relative to Im x.

    A step is cut to `reach` times Im x. A residual within `noise` rounding errors counts as zero.
    """
    roots, doubt, todo = np.full_like(x, np.nan), np.zeros(len(x)), np.arange(len(x))
    unit = noise * np.finfo(x.dtype).eps
    with np.errstate(all="ignore"):
        for _ in range(steps):
            value, slope = spike_map.evaluate(x, phi, phi_prime)
            height, residual = x.imag, z - value
            rounding = unit * spike_map.term_size(x, slope)
            real_rounding = rounding * np.abs(x)
            residual.real[np.abs(residual.real) < real_rounding] = 0
            residual.imag[np.abs(residual.imag) < rounding * height] = 0
            step = residual / slope
            length = np.abs(step) / height
            x = x + step * np.minimum(1, reach / length)
            done = length <= _TOLERANCE
            if done.any():
                roots[todo[done]] = x[done]
                doubt[todo[done]] = (real_rounding / (np.abs(slope) * height))[done]
                going = ~done
                x, z, todo = x[going], z[going], todo[going]
            if not todo.size:
                break
    return roots, doubt
