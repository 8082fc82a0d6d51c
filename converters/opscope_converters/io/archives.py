"""Zip and tar archives. Members go into one temporary file, so no member's name ever reaches the disk."""

import errno
import io
import lzma
import os
import posixpath
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from shutil import copyfileobj
from typing import IO

from opscope_converters.io.files import File, Reader, in_memory
from opscope_converters.io.magic import ZIP_MAGIC
from opscope_engine.ir import limits
from opscope_engine.ir.errors import Unreadable

DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)

Member = tuple[str, int, Callable[[], IO[bytes] | None]]


def open_zip(data: bytes) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(data))


def unpack(archive: File, data: bytes) -> Iterator[File]:
    readers: dict[str, Reader] = {}
    total = 0
    try:
        spool = _Spool()
        with spool.path.open("wb") as kept:
            for count, (name, size, open_member) in enumerate(_members(archive.name, data), 1):
                total += size
                limits.ARCHIVE_ENTRIES.enforce(count, archive.name)
                limits.ARCHIVE_BYTES.enforce(total, archive.name)
                if member := open_member():
                    start = kept.tell()
                    copyfileobj(member, kept)
                    path = posixpath.normpath(name.replace("\\", "/")).lstrip("/")
                    readers[path] = partial(spool.read, name, start, kept.tell() - start)
    except DAMAGE as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise Unreadable(
                f"the temporary folder {tempfile.gettempdir()} has no room to unpack it ({error.strerror}); "
                "set TMPDIR to a larger one"
            ) from error
        raise Unreadable(f"the archive is damaged or cut short: {error}") from error
    return in_memory(readers, f"{archive.path}/")


def _members(name: str, data: bytes) -> Iterator[Member]:
    """Only regular files can be opened: links are passed over."""
    if data.startswith(ZIP_MAGIC):
        # A zip has an index, so its limits are known before anything is unpacked. Each entry there starts like this.
        limits.ARCHIVE_ENTRIES.enforce(data.count(b"PK\x01\x02"), name)
        with open_zip(data) as zipped:
            limits.ARCHIVE_BYTES.enforce(sum(info.file_size for info in zipped.infolist()), name)
            for info in zipped.infolist():
                is_folder = info.filename.endswith("/")  # ZipInfo.is_dir fails on an empty name
                yield info.filename, info.file_size, (lambda: None) if is_folder else partial(zipped.open, info)
    else:
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            for member in tar:
                yield member.name, member.size, partial(tar.extractfile, member) if member.isreg() else lambda: None


class _Spool:
    """A temporary file that lasts as long as the files that read from it. A worker's copy does not delete it."""

    def __init__(self) -> None:
        descriptor, name = tempfile.mkstemp(prefix="opscope-")
        os.close(descriptor)
        self.path = Path(name)
        weakref.finalize(self, self.path.unlink, missing_ok=True)

    def read(self, name: str, start: int, size: int) -> bytes:
        limits.FILE_BYTES.enforce(size, name)
        with self.path.open("rb") as stream:
            stream.seek(start)
            return stream.read(size)
