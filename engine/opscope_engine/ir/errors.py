"""Why opscope gives up on an input. Each message is written for the user."""

import os
import traceback


class Unreadable(Exception):
    """The input is no test, or is damaged."""


class Unsupported(Exception):
    """The input may be sound, but opscope cannot do what it asks."""


def internal_failure(error: Exception) -> str:
    """Names a fault of opscope itself. With OPSCOPE_DEBUG=1, its traceback goes to standard error."""
    if os.environ.get("OPSCOPE_DEBUG") == "1":
        traceback.print_exception(error)
    return f"{type(error).__name__}: {error}"
