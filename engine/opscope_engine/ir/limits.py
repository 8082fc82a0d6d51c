"""How large an input may be. An environment variable raises or lowers each limit."""

import os

from msgspec import Struct

from opscope_engine.ir.errors import Unsupported


class Limit(Struct, frozen=True):
    variable: str
    default: int
    unit: str

    @property
    def value(self) -> int:
        setting = os.environ.get(self.variable, str(self.default))
        if not setting.isdecimal():
            raise Unsupported(f"{self.variable} must be a whole number, not {setting!r}")
        return int(setting)

    def __str__(self) -> str:
        return f"the limit of {self.value:,} {self.unit} ({self.variable})"

    def enforce(self, amount: int, subject: str) -> None:
        if amount > self.value:
            raise Unsupported(f"{subject} goes past {self}")


FILE_BYTES = Limit("OPSCOPE_MAX_FILE_BYTES", 256 << 20, "bytes in a file")
NESTING = Limit("OPSCOPE_MAX_NESTING", 32, "levels of nesting")
TENSOR_ELEMENTS = Limit("OPSCOPE_MAX_TENSOR_ELEMENTS", 1 << 26, "elements in a tensor")
RUN_ELEMENTS = Limit("OPSCOPE_MAX_RUN_ELEMENTS", 1 << 30, "elements in a run")
RESIZED_SIDE = Limit("OPSCOPE_MAX_RESIZED_SIDE", 1 << 16, "pixels along a resized axis")
LOOP_ITERATIONS = Limit("OPSCOPE_MAX_LOOP_ITERATIONS", 1000, "loop iterations in a run")
ARCHIVE_BYTES = Limit("OPSCOPE_MAX_ARCHIVE_BYTES", 2 << 30, "unpacked bytes in an archive")
ARCHIVE_ENTRIES = Limit("OPSCOPE_MAX_ARCHIVE_ENTRIES", 500_000, "entries in an archive")
