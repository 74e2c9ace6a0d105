"""Li, Cai, Poor and Chen's claims for matrix denoising, by simulation.

The plug-in estimate of a·v keeps an error of order 1 as n grows, while the de-biased error falls
as 1/√n; and the de-biased error follows the minimax rate (3.8) as the gap closes to a few σ log n.
`python -m derivations.small_gaps` checks both, and draws docs/images/small_gaps.png.
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import spikesym as ss

IMAGE = Path(__file__).parents[1] / "docs" / "images" / "small_gaps.png"
# The direction's loadings on a larger spike and on the target, 2σ√n. The rest, 0.64, is bulk.
LOADINGS = [0.48, 0.6]
SIZES = np.array([100, 200, 400, 800, 1600, 3200, 6400])
N, GAPS = 1600, np.array([120, 80, 60, 40, 30, 20, 15])


def errors(spikes, n, reps, rng):
    """The mean errors of the plug-in and de-biased estimates, and the minimax rate, for σ = 1."""
    model, a = ss.Denoising(spikes, n=n), np.pad([*LOADINGS, 0.64], (0, n - 3))
    estimates = [model.loading(1, a, debiased=flag) for flag in (False, True)]
    draws = ss.simulate(estimates, reps, rng=rng, n_jobs=1, progress=False)
    rate = ss.rates.denoising(spikes, LOADINGS, n, index=1).lower_bound.total
    return *np.abs(draws - LOADINGS[1]).mean(axis=0), rate


def measure(reps):
    rng = np.random.default_rng(0)
    by_size = [errors(np.sqrt(n) * np.array([4, 2]), n, reps, rng) for n in SIZES]
    by_gap = [errors([80 + gap, 80], N, reps, rng) for gap in GAPS]
    return np.transpose(by_size), np.transpose(by_gap)


def check(by_size, by_gap):
    plug_in, debiased, _ = np.polyfit(np.log(SIZES), np.log(by_size.T), 1)[0]
    shares = by_gap[1] / by_gap[2]
    summary = (
        f"The plug-in error goes as n^{plug_in:z.2f} and the de-biased as n^{debiased:.2f}. Over "
        f"the gaps, the latter is {shares.min():.2f} to {shares.max():.2f} times the minimax rate."
    )
    if not (
        abs(plug_in) < 0.05 and abs(debiased + 0.5) < 0.05 and shares.max() < 1.5 * shares.min()
    ):
        raise AssertionError(summary)
    return summary


def draw(by_size, by_gap):
    figure = Figure(figsize=(9, 3.7), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    for axes, x, (plug_in, debiased, rate) in ((left, SIZES, by_size), (right, GAPS, by_gap)):
        axes.loglog(x, plug_in, "s-", color="#D55E00", label="plug-in")
        axes.loglog(x, debiased, "o-", color="#0072B2", label="de-biased")
        axes.loglog(x, rate, "--", color="0.4", label="minimax rate, up to a constant")
        axes.set_xticks(x, map(str, x))
        axes.set_xticks([], minor=True)
        axes.spines[["top", "right"]].set_visible(False)
    left.set(xlabel="n", ylabel="mean error in a·v", title="A spike of 2σ√n, beside one of 4σ√n")
    right.set(xlabel="gap, in units of σ", title="The other spike draws near, n = 1,600")
    for gap, name in ((np.sqrt(N), "σ√n"), (2 * np.log(N), "2σ log n")):
        right.axvline(gap, color="0.8", zorder=0)
        right.text(gap * 1.02, 0.02, name, transform=right.get_xaxis_transform(), color="0.3")
    left.set_yticks([0.01, 0.02, 0.05, 0.1], ["0.01", "0.02", "0.05", "0.1"])
    left.set_yticks([], minor=True)
    left.legend(frameon=False, loc="lower left")
    return figure


if __name__ == "__main__":
    results = measure(reps=1000)
    print(check(*results))
    draw(*results).savefig(IMAGE, dpi=130)
