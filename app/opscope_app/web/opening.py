"""Where tests come from: the samples, an upload, pasted text, a local path, or an example."""

import hashlib
import ipaddress
import os
import sys
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import streamlit as st

from opscope_app.harness.backends.backend import Backend
from opscope_app.harness.backends.offered import offered_backend
from opscope_app.present.figures.links import link_attributes
from opscope_app.teaching.examples import example_files
from opscope_app.teaching.gallery import samples
from opscope_app.web import browser, memory, runs, shelf, url
from opscope_converters import Entry
from opscope_converters.discovery import Collection
from opscope_converters.io.files import DiskFile, File, holding, in_memory
from opscope_engine.ir.errors import Unreadable

_EXPIRED = (
    f"this upload has expired, or was made in another browser: {shelf.EXPIRY}. "
    "Open the same file again, and your edits and selection come back"
)


@dataclass(frozen=True)
class OpenTests:
    """The test files that the visitor has open. `first_files` are the first two that have cases."""

    key: Hashable
    title: str
    collection: Collection
    files: Mapping[str, File]
    first_files: tuple[str, ...]

    @property
    def is_suite(self) -> bool:
        return len(self.first_files) > 1

    def file_key(self, inner_path: str) -> Hashable:
        """Changes when the file does, so that a test which is edited on disk is read again."""
        with suppress(OSError, ValueError):
            if isinstance(file := self.files.get(inner_path), DiskFile):
                return self.key, inner_path, Path(file.path).stat().st_mtime_ns
        return self.key, inner_path

    def link_to(self, file: str, case: str, **others: str) -> dict[str, str]:
        """`file` is a path as a Line has it."""
        changes = {"view": None, "actual": None, "edits": None} | others
        return link_attributes(page="inspect", file=self._inner_paths.get(file), case=case, **changes)

    @cached_property
    def _inner_paths(self) -> Mapping[str, str]:
        return {file.path: inner_path for inner_path, file in self.files.items()}

    def entries(self, inner_path: str) -> list[Entry]:
        if inner_path not in self.files:
            return [self.collection.nothing()]
        file = self.files[inner_path]
        return memory.memoize(
            ("entries", self.file_key(inner_path)),
            lambda: self.collection.entries(file) or [self.collection.nothing()],
            lambda entries: len(entries) << 16,
        )


def open_tests() -> OpenTests:
    """What the URL names. What cannot be opened is a collection that says why."""
    kind = next((kind for kind in url.SOURCES if kind in st.query_params), "")
    name = url.get(kind)
    upload: Mapping[str, bytes] = shelf.get((kind, name)) or {}
    size = sum(map(len, upload.values()))
    key = ("opened", kind, name, bool(upload))
    return memory.memoize(key, partial(_open, kind, name, upload), lambda found: size + (len(found.files) << 9))


def allows_local_paths() -> bool:
    """Only where the server listens on loopback alone, and the page was asked for under such a name."""
    host = st.context.headers.get("Host", "localhost")
    return _is_loopback(st.get_option("server.address")) and _is_loopback(urlsplit(f"//{host}").hostname)


def live_backend() -> Backend | None:
    """The one on the command line, which is for the person at this machine alone."""
    return offered_backend() if allows_local_paths() else None


def local_collection(path: str) -> Collection:
    if not allows_local_paths():
        return _refusal(path, "local paths are off, because this app is served to other machines")
    return Collection.at(os.path.expanduser(path))  # noqa: PTH111 - Path.expanduser raises for an unknown user


def uploaded_collection(files: Mapping[str, bytes]) -> Collection:
    if len(files) == 1:
        return Collection.of(holding(*next(iter(files.items()))))
    return _in_memory(files)


def open_menu() -> None:
    # A new key closes the menu, and empties its fields, once something is open.
    visit = st.session_state.setdefault("openings", 0)
    if not (menu := browser.menu("Open", icon=":material/folder_open:", type="primary", key=f"open-{visit}")):
        return
    with menu:
        ways = ["Samples", "Upload", "Paste", *(["Local path"] if allows_local_paths() else [])]
        gallery, upload, paste, *local = st.container(width=520).tabs(ways)
        for sample in samples().values():
            if not sample.is_lesson:
                gallery.button(sample.title, type="tertiary", on_click=partial(_switch, sample=sample.name))
        uploads: dict[str, Literal[True, "directory"]] = {
            "A test file, an archive, or a TOSA test's files": True,
            "A folder": "directory",
        }
        for label, mode in uploads.items():
            key = f"upload-{mode}-{visit}"
            upload.file_uploader(label, accept_multiple_files=mode, key=key, on_change=partial(_take_upload, key))
        with paste.form(f"paste-{visit}", border=False):
            st.text_area("A test's text, as it came", height=220, key=f"pasted-{visit}")
            st.form_submit_button("Open the text", on_click=partial(_take_text, f"pasted-{visit}"))
        for tab in local:
            with tab.form(f"local-{visit}", border=False):
                st.text_input("A test file, a folder or an archive on this machine", key=f"path-{visit}")
                st.form_submit_button("Open the path", on_click=partial(_take_path, f"path-{visit}"))
            for number, path in enumerate(sys.argv[1:] if len(sys.argv) > 2 else ()):
                tab.button(f"Path {number + 1} of the command line", on_click=partial(_switch, path=path))


def _open(kind: str, name: str, upload: Mapping[str, bytes]) -> OpenTests:
    if kind == "path":
        collection = local_collection(name)
    elif kind == "upload":
        collection = uploaded_collection(upload) if upload else _refusal("upload", _EXPIRED)
        name = collection.path or "the uploaded files"
    elif kind == "example" and name:
        files = {f"{name.rpartition('/')[2]}/{file}": data for file, data in example_files(name).items()}
        collection = _in_memory(files) if files else _refusal(name, "there is no such example")
        name = f"example {name}"
    elif not kind and sys.argv[1:] and Path(sys.argv[1]).exists() and st.context.headers.get("Host"):
        collection = Collection.at(name := sys.argv[1])
    elif sample := samples().get(name := name or next(iter(samples()))):
        collection, name = Collection.at(str(sample.path)), f"sample {name}"
    else:
        collection = _refusal(name, "there is no such sample")
    by_path = {collection.inner_path(file): file for file in collection.files}
    with_cases = (path for path, file in by_path.items() if collection.is_lone or collection.entries(file))
    return OpenTests((kind, url.get(kind)), name, collection, by_path, tuple(islice(with_cases, 2)))


def _in_memory(files: Mapping[str, bytes]) -> Collection:
    return Collection("", tuple(in_memory({name: partial(bytes, data) for name, data in files.items()})))


def _refusal(name: str, reason: str) -> Collection:
    return Collection(name, (), problem=Unreadable(reason))


def _is_loopback(address: str | None) -> bool:
    with suppress(ValueError):
        return address == "localhost" or ipaddress.ip_address(address or "").is_loopback
    return False


def _take_upload(key: str) -> None:
    if files := shelf.take_uploads(key):
        open_files(files)


def _take_text(key: str) -> None:
    open_files({"pasted text": st.session_state[key].encode(errors="replace")})


def _take_path(key: str) -> None:
    if path := st.session_state[key].strip().strip("\"'"):
        _switch(path=path)


def open_files(files: dict[str, bytes]) -> None:
    """The same files get the same name, so a link to them works again once they are back."""
    digest = hashlib.sha256()
    for path, data in sorted(files.items()):
        digest.update(path.encode(errors="replace"))
        digest.update(data)
    name = digest.hexdigest()[:12]
    has_expired = name == url.get("upload") and shelf.get(("upload", name)) is None
    shelf.keep(("upload", name), files, sum(map(len, files.values())))
    _switch(**st.query_params.to_dict() if has_expired else {"upload": name})


def _switch(**source: str) -> None:
    st.session_state["openings"] += 1
    memory.forget()
    runs.discard("suite")
    url.go(**source)
