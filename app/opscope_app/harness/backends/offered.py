"""The backend of `opscope view --backend`. The app runs in that command's process, and has no other way to get one."""

from opscope_app.harness.backends.backend import Backend

_offered: Backend | None = None


def offer_backend(backend: Backend | None) -> None:
    global _offered
    _offered = backend


def offered_backend() -> Backend | None:
    return _offered
