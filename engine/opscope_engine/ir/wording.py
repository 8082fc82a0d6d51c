"""Shapes, counts and lists as they read in a sentence."""

from collections.abc import Iterable

import numpy as np


def bracketed(items: Iterable[object]) -> str:
    return "[" + ", ".join("?" if item is None else str(item) for item in items) + "]"


def crossed(sizes: Iterable[object]) -> str:
    return " x ".join("?" if size is None else str(size) for size in sizes)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object], conjunction: str = "and") -> str:
    words = [str(item) for item in items]
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)


def first_index(mask: np.ndarray) -> tuple[int, ...]:
    """Where a mask is first true."""
    return tuple(int(i) for i in np.unravel_index(np.argmax(mask), mask.shape))
