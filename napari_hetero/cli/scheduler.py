"""`--scheduler`: connect to a dask.distributed cluster, and say what is wrong with it."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import InputError
from ..core.remote import cluster_in_use

CONNECT_SECONDS = 10
WORKER_SECONDS = 30


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Make the cluster at `address` the one in use."""
    import dask

    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs dask.distributed: install napari-hetero's distributed extra."
        ) from None
    # A block of a mask that is held here counts as a large graph.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "2GB"}):
        try:
            client = Client(address, timeout=CONNECT_SECONDS)
        except (OSError, ValueError):
            raise InputError(f"No dask scheduler answers at {address}.") from None
        with client:
            try:
                client.wait_for_workers(1, timeout=WORKER_SECONDS)
            except TimeoutError:
                raise InputError(f"The dask cluster at {address} has no workers.") from None
            yield


def check_visible(paths: Sequence[Path]) -> None:
    """Refuse paths that are here but not on a worker: Zarr would read missing chunks as zeros."""
    here = [str(path.absolute()) for path in paths if os.path.exists(path)]  # noqa: PTH110
    if unseen := _unseen(here):
        raise InputError(f"A worker cannot see {unseen[0]}, which must be on a shared disk.")


def check_shared(folder: Path) -> None:
    """Refuse an output folder in which what a worker writes would not arrive here."""
    with tempfile.NamedTemporaryFile(prefix=".shared-", dir=folder.absolute()) as marker:
        if _unseen([marker.name]):
            raise InputError(f"A worker cannot see {folder}, which must be on a shared disk.")


def explain(error: Exception) -> str | None:
    """A sentence for an error that is the cluster's, else None."""
    if not (distributed := sys.modules.get("distributed")):
        return None
    if isinstance(error, distributed.KilledWorker):
        return "The cluster's workers kept dying on this image."
    lost = CancelledError, distributed.comm.CommClosedError, distributed.client.ClosedClientError
    return "The connection to the dask scheduler was lost." if isinstance(error, lost) else None


def _unseen(paths: list[str]) -> list[str]:
    # A worker that does not answer has died, and the scheduler will work around it.
    answers = cluster_in_use().run(_missing, paths, on_error="ignore")
    return [path for missing in answers.values() for path in missing]


def _missing(paths: list[str]) -> list[str]:
    return [path for path in paths if not os.path.exists(path)]  # noqa: PTH110
