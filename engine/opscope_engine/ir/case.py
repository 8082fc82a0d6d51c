"""A test as its file states it. Nothing here is validated: holding a wrong graph faithfully is the point."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.ir.versions import Version

DeclaredShape = tuple[int | None, ...]


class Outcome(StrEnum):
    VALID = "valid"
    ERROR = "error"
    UNPREDICTABLE = "unpredictable"
    UNSUPPORTED = "unsupported"
    UNREADABLE = "unreadable"


class Excerpt(NamedTuple):
    """Consecutive lines of a test file."""

    first_line: int
    text: str
    language: str


# Finding the lines takes a second pass over the file, so it waits until someone asks.
Source = Callable[[], Excerpt]


class Site(NamedTuple):
    """Where an operator stands in a graph."""

    block: str
    position: int


@dataclass(frozen=True)
class Quantization:
    """How stored integers stand for real numbers.

    real = scale * (stored - zero_point), with one scale for each index of `axis` if there is one.
    """

    scales: tuple[float, ...]
    zero_point: int = 0
    axis: int | None = None


@dataclass(frozen=True, eq=False)
class Tensor:
    """A declaration. What the file leaves open (a type, a rank, one size) is None.

    For a block-scaled type, `scale` names the tensor that holds the scales (see `block_scaling`).
    """

    name: str
    type_name: str | None = None
    dtype: DType | None = None
    shape: DeclaredShape | None = None
    data: Array | None = None
    quantization: Quantization | None = None
    label: str = ""
    subgraph: str | None = None
    is_omitted: bool = False
    is_variable: bool = False
    source: Source | None = None
    scale: str | None = None
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Node:
    """One use of an operator. `line` is where it starts, in a file that has about one to a line."""

    op: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    named_inputs: Mapping[str, str] = field(default_factory=dict)
    subgraphs: tuple[str, ...] = ()
    source: Source | None = None
    line: int | None = None

    @property
    def operands(self) -> tuple[str, ...]:
        return (*self.inputs, *self.named_inputs.values())


@dataclass(frozen=True, eq=False)
class Block:
    """Operators and their tensors: the whole graph, or a branch or a loop's body."""

    name: str
    tensors: Mapping[str, Tensor]
    nodes: tuple[Node, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    def name_for(self, alias: str) -> str:
        """The name of the tensor that a user means. A word that means none stays as it is."""
        if alias in self.tensors:
            return alias
        return next((name for name, tensor in self.tensors.items() if alias in tensor.aliases), alias)

    @cached_property
    def producers(self) -> Mapping[str, Sequence[int]]:
        """The positions of the nodes that write each tensor. In a valid graph only a variable has several."""
        positions: dict[str, list[int]] = {}
        for position, node in enumerate(self.nodes):
            for name in node.outputs:
                positions.setdefault(name, []).append(position)
        return positions


@dataclass(frozen=True, eq=False)
class Graph:
    """Blocks by name. The first is the entry, and the others are its branches and loop bodies.

    `later_draft` names the file's writer, if the version is a draft and that writer may know a later state of it.
    """

    dialect: str
    version: Version
    blocks: Mapping[str, Block]
    later_draft: str | None = None

    @property
    def entry(self) -> Block:
        return next(iter(self.blocks.values()))

    @property
    def operators(self) -> tuple[str, ...]:
        """The names of the operators that take operands, latest in the entry block first: the one under test."""
        nodes = [node for block in self.blocks.values() for node in reversed(block.nodes)]
        return tuple(dict.fromkeys(node.op for node in [node for node in nodes if node.operands] or nodes))

    @property
    def data_type(self) -> str:
        """The element type of the first operand of the operator under test, or failing that of any tensor."""
        entry = self.entry
        last = [name for node in entry.nodes if node.operands for name in node.operands[:1]][-1:]
        dtypes = (entry.tensors[name].dtype for name in (*last, *entry.tensors) if name in entry.tensors)
        return next((dtype.name for dtype in dtypes if dtype), "")

    def node(self, site: Site) -> Node:
        return self.blocks[site.block].nodes[site.position]


@dataclass(frozen=True, eq=False)
class Expectation:
    """What the file says should happen. Neither the checker nor an engine ever sees it."""

    outcome: Outcome | None = None
    rule: str | None = None
    outputs: Mapping[str, Array] = field(default_factory=dict)
    output_types: Mapping[str, DType] = field(default_factory=dict)
    ignored: frozenset[str] = frozenset()
    is_outdated: bool = False  # the file expects something, but of the case as it was before an edit
    is_computed: bool = False  # opscope wrote the outputs, so agreeing with them proves nothing


@dataclass(frozen=True, eq=False)
class Case:
    """One test: a graph, its inputs and what should come of them.

    `input_ranges` bounds the inputs that have to be made up; `judging` holds the file's tolerance settings.
    A case that was edited, or cut out of another, is not `as_filed`.
    """

    name: str
    graph: Graph
    inputs: Mapping[str, Array] = field(default_factory=dict)
    expected: Expectation = field(default_factory=Expectation)
    input_ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    judging: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    as_filed: bool = True
