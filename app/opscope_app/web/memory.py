"""What has been read, run and drawn, kept in memory within a bound. No visitor can reach another's entries."""

import secrets
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import streamlit as st
from cachetools import LRUCache

T = TypeVar("T")

_MOST_BYTES = 1 << 30
_SMALL = 1 << 20

_kept: LRUCache[Hashable, tuple[Any, int]] = LRUCache(_MOST_BYTES, getsizeof=lambda entry: entry[1])
_lock = threading.Lock()


def memoize(key: Hashable, compute: Callable[[], T], size: Callable[[T], int] = lambda value: 0) -> T:
    """`size` estimates the bytes that a value holds. One beyond the bound is kept too, almost alone."""
    key = (st.session_state.setdefault("visitor", secrets.token_hex()), key)
    with _lock:
        entry = _kept.get(key)
    if entry is None:
        value = compute()
        entry = (value, min(size(value) + _SMALL, _MOST_BYTES * 3 // 4))
        with _lock:
            _kept[key] = entry
    return cast(T, entry[0])


def forget() -> None:
    """Makes this visitor read every file again."""
    st.session_state.pop("visitor", None)
