"""The two exceptions that interfaces handle without a traceback."""


class InputError(ValueError):
    """The user's data, file or option cannot be used. The message is one sentence for them."""


class Cancelled(Exception):
    """Raised by a progress watcher to stop the work in hand."""
