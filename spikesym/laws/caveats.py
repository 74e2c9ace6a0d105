"""Why a law is not to be trusted at a given n."""

import numpy as np

from spikesym.laws.finite import FiniteLaws
from spikesym.laws.first_order import FirstOrder, Target
from spikesym.laws.surroundings import CROWDED, TIED, WINDOW


def no_separation(laws: FirstOrder, i: int) -> str:
    spike, slope = laws.geometry.spikes[i], laws.slope(i)
    if not laws.is_exact:
        spike, slope = f"{spike:.6g}", f"{slope:.3g}"
    return (
        f"spike {i} ({spike}) does not separate from the bulk: it is at or below the threshold, "
        f"with φ′ = {slope}, so it has a limit but no variance or Gaussian law; use .limit, fewer "
        "spikes or a larger n"
    )


def caveats(finite: FiniteLaws, target: Target, first_order: bool) -> tuple[str, ...]:
    """For spikes that separate: on the first-order law, or on the one with the corrections."""
    laws, indices = finite.laws, target.indices
    # A de-biased loading divides by an estimate of φ′, so it feels the transition farther off.
    window = WINDOW / 2 if target.debiased and target.kind == "loading" else WINDOW
    reasons = [
        f"Spike {i} is within the phase transition's n^(-1/3) window (φ′ = {laws.slope(i):.2f}), "
        "so its law is unreliable at this n; simulate it instead."
        for i in indices
        if finite.nonlinearity(i) > window
    ]
    if target.kind != "eigenvalue" and not reasons:
        reasons += [
            f"Spike {i} is only {1 / crowding:.1f} standard deviations from the bulk, so its "
            "eigenvector's law is unreliable at this n; simulate it instead."
            for i in indices
            if (crowding := finite.crowding(i)) > 1 / CROWDED
        ]
    gaps = np.min([finite.gaps(i) for i in indices], axis=0)
    gaps[[j for i in indices for j in laws.geometry.groups[i]]] = np.inf
    if (tied := np.flatnonzero(gaps < TIED)).size:
        fact = (
            f"Spike {indices[0]} is nearly tied with spike {', '.join(map(str, tied))} "
            f"({gaps.min():.1f} standard deviations away),"
        )
        if first_order:
            reasons.append(
                f"{fact} so the first-order law is unreliable at this n; use mean and std."
            )
        elif target.kind != "eigenvalue":
            joint = sorted([*indices, *tied.tolist()])
            reasons.append(
                f"{fact} so the data cannot identify its eigenvector, and this law is mostly their "
                f"mixing; projection({joint}, direction) is well determined."
            )
    if not first_order and len(indices) > 1 and finite.is_spread_out(target):
        reasons.append("These spikes are not nearly tied, so the variance is only first order.")
    return tuple(reasons)
