"""Timing and tables shared by the benchmarks. Compare figures only within one run."""

import time
from collections.abc import Callable, Iterable, Sequence


def best_of(function: Callable[[], object], repeats: int = 5) -> float:
    """The shortest of several runs in seconds, which leaves out compiling and other load."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
