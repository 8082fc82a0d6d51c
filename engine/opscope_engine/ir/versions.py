"""Versions of a dialect, and ranges of them."""

from functools import cache

from msgspec import Struct


class Version(str):
    """A version such as "1.0" or "2022". It is ordered by its numbers, against plain strings too."""

    def __lt__(self, other: str) -> bool:
        return _numbers(self) < _numbers(other)

    def __le__(self, other: str) -> bool:
        return _numbers(self) <= _numbers(other)

    def __gt__(self, other: str) -> bool:
        return _numbers(self) > _numbers(other)

    def __ge__(self, other: str) -> bool:
        return _numbers(self) >= _numbers(other)


class Versions(Struct, frozen=True):
    """A range of versions, with both ends included. `gap` is a version within it that is left out."""

    since: str | None = None
    until: str | None = None
    gap: str | None = None

    def __contains__(self, version: str) -> bool:
        is_within = _numbers(self.since or version) <= _numbers(version) <= _numbers(self.until or version)
        return is_within and version != self.gap


@cache
def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split(".") if part)
