"""Why opscope gives up on an input. Each message is written for the user."""


class Unreadable(Exception):
    """The input is no test, or is damaged."""


class Unsupported(Exception):
    """The input may be sound, but opscope cannot do what it asks."""
