"""Side-by-side timing. Each bench_*.py has a `rows()` that yields `Row`s."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from threadpoolctl import threadpool_limits


@dataclass(frozen=True)
class Row:
    """One comparison. The target is the least acceptable `theirs / ours`, if there is one."""

    task: str
    ours: float
    baseline: str
    theirs: float
    target: float | None = None


def seconds(work: Callable[[], object], budget: float = 0.5, warm: bool = True) -> float:
    """The best CPU time of one call on one thread, over about `budget` seconds of calls."""
    with threadpool_limits(1):
        if warm:
            work()
        best, spent, calls = float("inf"), 0.0, 1
        while spent < budget:
            start = time.process_time()
            for _ in range(calls):
                work()
            elapsed = time.process_time() - start
            spent += elapsed
            if elapsed < 0.01:
                calls *= 4
            else:
                best = min(best, elapsed / calls)
        return best


def readable(duration: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if duration >= size:
            return f"{duration / size:.3g} {unit}"
    return f"{duration * 1e6:.3g} µs"


def print_table(rows: Iterable[Row]) -> None:
    print("| Task | spikesym | Baseline | Its time | Ratio | Target |\n|---|---|---|---|---|---|")
    for row in rows:
        ratio = row.theirs / row.ours
        target = "" if row.target is None else f"{row.target:,g}"
        if row.target is not None and ratio < row.target:
            target += " (missed)"
        shown = f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.3g}"
        cells = row.task, readable(row.ours), row.baseline, readable(row.theirs), shown, target
        print("| " + " | ".join(cells) + " |", flush=True)
