# Here `bot` is the reconciler in this process, not a running server.
from tests.support.reconciling import bot  # noqa: F401
