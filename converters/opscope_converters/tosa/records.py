"""The fields of a graph file that opscope uses, in every version. A field that flatc leaves out has its default."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

Int32 = Annotated[int, Meta(ge=-(2**31), lt=2**31)]
Bytes = list[Annotated[int, Meta(ge=0, le=255)]] | memoryview


class VersionRecord(Struct):
    major: int = field(name="_major", default=0)
    minor: int | None = field(name="_minor", default=None)


class TensorRecord(Struct):
    name: str
    shape: list[Int32] = []
    type: str | int = "UNKNOWN"
    data: Bytes = []
    variable: bool = False
    is_unranked: bool = False
    scale_type: str | int = "UNKNOWN"
    scale_data: Bytes = []
    block_shape: str | int = "UNKNOWN"


class ShapeRecord(Struct):
    name: str
    rank: Int32 = 0
    data: Bytes = []


class OperatorRecord(Struct):
    op: str | int = "UNKNOWN"
    attribute: dict[str, Any] = {}
    inputs: list[str] = []
    outputs: list[str] = []


class BlockRecord(Struct):
    name: str = "main"
    operators: list[OperatorRecord] = []
    tensors: list[TensorRecord] = []
    shapes: list[ShapeRecord] = []
    inputs: list[str] = []
    outputs: list[str] = []


class RegionRecord(Struct):
    name: str = "main"
    blocks: list[BlockRecord] = []


class ReleaseRecord(Struct):
    """A release of Arm's tools, such as 2026.11."""

    major: int = field(name="_major", default=0)
    minor: int = field(name="_minor", default=0)


class CompatibilityRecord(Struct):
    min_reader_version: ReleaseRecord = field(default_factory=ReleaseRecord)
    features: int = 0


class GraphRecord(Struct):
    version: VersionRecord = field(default_factory=VersionRecord)
    blocks: list[BlockRecord] = []
    regions: list[RegionRecord] = []
    software_version: ReleaseRecord = field(default_factory=ReleaseRecord)
    compatibility: CompatibilityRecord = field(default_factory=CompatibilityRecord)
