"""The laws' remainders at n = 1000, beside the allowances that `verify` makes for them."""

import spikesym as ss
from benchmarks.study_verify import diagonal, factor_correlation, oblique

N = 1000


def models():
    for spikes, p in [([5], 500), ([3], 500), ([2.4], 500), ([8, 5, 3], 200), ([50], 10_000)]:
        yield f"Gaussian, spikes {spikes}, p = {p}", diagonal(spikes, p, N), 150_000
    yield "Denoising, θ = 3 and −2", ss.Denoising([3 * N**0.5, -2 * N**0.5], n=N), 150_000
    for entries in ["rademacher", "laplace", "exponential"]:
        model = diagonal([8, 4], 100, N, ss.Uniform(0.5, 1.5), entries)
        yield f"{entries}, spikes [8, 4], p = 100", model, 30_000
    yield "Gaussian correlation, two factors, p = 100", factor_correlation(100, N), 30_000


def main():
    print(
        "| Model | Statistic | Mean (sd) | Variance | Worst quantile (sd) |\n|---|---|---|---|---|"
    )
    for name, model, reps in models():
        last = len(model.spikes) - 1
        a = oblique(model)
        statistics = [model.eigenvalue(last), model.overlap(last), model.projection(last, a)]
        checks = ss.verify(statistics, reps, rng=0).checks
        for s in statistics:
            own = [check for check in checks if check.statistic == s.label]
            cells = [
                f"{(check.observed - check.expected) / unit:+.3f} of {check.allowance / unit:.3f}"
                for check, unit in zip(own, (s.std, s.variance, 1), strict=True)
            ]
            print(f"| {name} | {s.label} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
