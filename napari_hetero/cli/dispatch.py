"""From a command and its options to the code that runs it."""

from types import SimpleNamespace

from ..core.errors import InputError
from ..io.formats import suffix
from .running import interruptible


def run(command: str, options: SimpleNamespace) -> int:
    """Return the exit status."""
    with interruptible():
        from .batch import run_batch
        from .cohort import learn_cohort
        from .jobs import check_options
        from .single import run_single

        try:
            check_options(options)
            if command == "learn":
                return learn_cohort(options)
            output = options.output
            is_folder = not suffix(output) and (not output.suffix or output.is_dir())
            if is_folder or len(options.inputs) > 1:
                return run_batch(command, options)
            run_single(command, options)
        except OSError as error:  # a name that is too long, a folder that may not be entered
            if error.filename is None:
                raise
            raise InputError(f"Cannot use {error.filename}: {error.strerror}.") from None
    return 0
