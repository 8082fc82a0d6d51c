"""What visitors bring, kept in memory for their browsers: it outlasts a reload, and a second tab finds it."""

import re
import secrets
import threading
from collections import Counter
from collections.abc import Hashable
from typing import Any

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx

from opscope_engine.ir.errors import Unreadable

COOKIE = "opscope-browser"
EXPIRY = "opscope keeps what you bring in memory, for this browser alone, until it is restarted or runs short of room"

_MOST_BYTES = 1 << 30
_OVERHEAD = 1 << 14


class Shelf:
    """Values by owner and key, within a bound. Room is made at the cost of the owner who holds the most."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self._lock = capacity, threading.Lock()
        self._items: dict[tuple[str, Hashable], tuple[Any, int]] = {}  # the least recently used first
        self._held = Counter[str]()

    def get(self, owner: str, key: Hashable) -> Any:
        with self._lock:
            if (item := self._items.pop((owner, key), None)) is None:
                return None
            self._items[owner, key] = item
            return item[0]

    def put(self, owner: str, key: Hashable, value: Any, size: int) -> None:
        """Raises Unreadable where room could be made only at the cost of owners who would then hold less."""
        size += _OVERHEAD
        with self._lock:
            if size + sum(min(held, size) for other, held in self._held.items() if other != owner) > self.capacity:
                raise Unreadable(f"there is no room in memory for {size >> 20:,} MB more")
            self._remove(owner, key)
            self._items[owner, key] = (value, size)
            self._held[owner] += size
            while self._held.total() > self.capacity:
                largest = max(self._held, key=self._held.__getitem__)
                self._remove(*next(place for place in self._items if place[0] == largest))

    def _remove(self, owner: str, key: Hashable) -> None:
        if item := self._items.pop((owner, key), None):
            self._held -= Counter({owner: item[1]})


_shelf = Shelf(_MOST_BYTES)


def browser_token() -> str:
    """A secret that the page keeps in a cookie. It is in no URL, so a link gives nobody else the files."""
    if "browser" not in st.session_state:
        sent = str(st.context.cookies.get(COOKIE, ""))
        st.session_state["browser"] = sent if re.fullmatch("[0-9a-f]{64}", sent) else secrets.token_hex(32)
    return str(st.session_state["browser"])


def get(key: Hashable) -> Any:
    """None for what was never brought, or has expired."""
    return _shelf.get(browser_token(), key)


def keep(key: Hashable, value: Any, size: int) -> None:
    try:
        _shelf.put(browser_token(), key, value, size)
    except Unreadable as error:
        st.toast(f"Not kept: {error}.", duration="long")


def take_uploads(widget: str) -> dict[str, bytes]:
    """An uploader's files by name. Streamlit's own copies are dropped, as no bound holds for them."""
    brought, context = st.session_state[widget] or [], get_script_run_ctx()
    uploads = brought if isinstance(brought, list) else [brought]
    files = {upload.name: upload.getvalue() for upload in uploads}
    if context and isinstance(copies := context.uploaded_file_mgr, MemoryUploadedFileManager):
        for upload in uploads:
            copies.remove_file(context.session_id, upload.file_id)
    return files
