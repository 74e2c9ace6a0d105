"""The sample spectrum and the Tracy–Widom law, beside other packages.

The peers are installed only for this: pip install freealg rmtool TracyWidom
"""

import importlib
import sys

import numpy as np
import sympy

import spikesym as ss
from benchmarks.harness import Row, print_table, seconds

RATIO = 0.3


def peer(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        print(f"{name} is not installed, so its comparisons are skipped", file=sys.stderr)
        return None


def support_and_density(atoms):
    law = ss.SampleSpectrum(RATIO, ss.Discrete(atoms))
    support = law.support_intervals()
    return law.pdf(np.linspace(support[0, 0], support[-1, 1], 1000))


def two_atom_peers():
    """Each installed peer's time for the support and 1,000 density points."""
    grid, times = np.linspace(0.2658, 5.9712, 1000), {}
    if freealg := peer("freealg.distributions"):

        def with_freealg():
            law = freealg.DeformedMarchenkoPastur([1, 3], [0.5, 0.5], c=RATIO)
            return law.support(), law.density(grid)

        times["freealg, two atoms"] = seconds(with_freealg)
    if rmtool := peer("rmtool"):

        def with_rmtool():
            bulk = rmtool.atomLmz([1, 3], [sympy.S.Half] * 2)
            return rmtool.Lmz2pdf(rmtool.AtimesWish(bulk, sympy.Rational(str(RATIO))), grid)

        times["rmtool, two atoms"] = seconds(with_rmtool)
    return times


def spectrum_rows():
    if not (peers := two_atom_peers()):
        return
    ours, fastest = seconds(lambda: support_and_density([1, 3])), min(peers, key=peers.get)
    for name, theirs in peers.items():
        yield Row("Support and 1,000 densities, two atoms", ours, name, theirs, 20)
    for task, atoms, target in (
        ("1,000 atoms", np.linspace(1, 3, 1000), 1),
        ("1,000 atoms over eight decades", np.logspace(-4, 4, 1000), 1),
        ("10,000 atoms over eight decades", np.logspace(-4, 4, 10_000), None),
    ):
        ours = seconds(lambda atoms=atoms: support_and_density(atoms))
        yield Row(f"Support and 1,000 densities, {task}", ours, fastest, peers[fastest], target)


def tracy_widom_rows():
    if not (package := peer("TracyWidom")):
        return
    ours, theirs = ss.TracyWidom(1), package.TracyWidom(1)
    levels = np.linspace(0.001, 0.999, 1000)
    points = ours.ppf(levels)
    for name, their_name, values in (
        ("cdf", "cdf", points),
        ("pdf", "pdf", points),
        ("ppf", "cdfinv", levels),
    ):
        mine, other = (
            seconds(lambda method=method, values=values: method(values))
            for method in (getattr(ours, name), getattr(theirs, their_name))
        )
        yield Row(f"Tracy–Widom {name}, 1,000 points", mine, "TracyWidom", other, 2)


def rows():
    yield from spectrum_rows()
    yield from tracy_widom_rows()


if __name__ == "__main__":
    print_table(rows())
