"""Run tasks on the dask.distributed cluster in use, a few at a time."""

import itertools
import sys
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from typing import Any

from .progress import report

# How long work that was stopped waits for the tasks that workers have already begun.
SETTLE_SECONDS = 10


def cluster_in_use() -> Any:
    """The default dask.distributed client, or None."""
    if distributed := sys.modules.get("distributed"):
        with suppress(ValueError):
            return distributed.default_client()
    return None


def on_cluster(client: Any, tasks: Iterator[Any], total: int, stage: str) -> Iterator[Any]:
    """The results of delayed `tasks`, in order and with progress."""
    report(stage, 0, total)
    with closing(keep_busy(client, map(client.compute, tasks))) as futures:
        for done, future in enumerate(futures, 1):
            yield future.result()
            report(stage, done, total)


def keep_busy(client: Any, submitted: Iterator[Any]) -> Generator[Any, None, None]:
    """Yield the futures of `submitted`, drawing just enough ahead to occupy every worker."""
    from distributed import wait

    ahead = 2 * max(1, sum(client.nthreads().values()))
    pending = deque(itertools.islice(submitted, ahead))
    try:
        while pending:
            yield pending[0]
            pending.popleft()
            pending.extend(itertools.islice(submitted, 1))
    finally:
        # A worker cannot be stopped, and must not write to a folder after it was cleared away.
        with suppress(Exception):
            wait(list(pending), timeout=SETTLE_SECONDS)
