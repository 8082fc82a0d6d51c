"""A part is a module of this package, named in PARTS, with a function `measure(bench: Bench) -> Iterator[Row]`."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

PARTS = (
    "large",
    "small",
    "networks",
    "mlir",
    "corpus",
    "startup",
    "diagnosis",
    "harness",
    "scaling",
    "limits",
    "browser",
)


class Bench(NamedTuple):
    """`scratch` is an empty folder of the part's own, and `peer` is Arm's native reference model."""

    scratch: Path
    peer: Path | None


@dataclass(frozen=True)
class Row:
    """`measured`, `must` and `aim` are in `unit`. They are upper limits unless `more_is_better`."""

    work: str
    measured: float
    unit: str
    must: float | None = None
    aim: float | None = None
    more_is_better: bool = False
    detail: str = ""

    @staticmethod
    def against(work: str, seconds: float, peer_seconds: float, must: float, aim: float | None = None) -> "Row":
        detail = f"{seconds:.3g} s of CPU against the peer's {peer_seconds:.3g} s"
        return Row(work, peer_seconds / seconds, "times faster", must, aim, more_is_better=True, detail=detail)

    def reaches(self, target: float | None) -> bool:
        return target is None or (self.measured >= target if self.more_is_better else self.measured <= target)
