from .blocks import threads as threads
from .errors import Cancelled as Cancelled
from .errors import InputError as InputError
from .progress import watching as watching
