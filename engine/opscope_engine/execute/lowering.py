"""Checks a graph and lowers it to a Tape. It is given the graph and its inputs, never a test's name or expectations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from opscope_engine.dialects import dialect_named
from opscope_engine.execute.symbols import Frame
from opscope_engine.execute.walker import Hook, Walker
from opscope_engine.ir.case import Graph, Site
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.findings import Finding
from opscope_engine.opdef.dialect import BoundValue, Dialect
from opscope_engine.opdef.operator import Operator
from opscope_engine.tape import Tape
from opscope_engine.tape.deviation import Deviation


@dataclass(frozen=True, eq=False)
class Lowering:
    """The result of a walk over a graph.

    `tensors` goes by address. `operators` were lowered, in that order and once for each run of their block.
    `operator_at` also has those that were only checked. `handed_from` gives the source of each tensor that a call hands
    into a block or out of it, in running order.
    """

    graph: Graph
    dialect: Dialect
    tape: Tape
    tensors: Mapping[str, BoundValue]
    handed_from: Mapping[str, str]
    operators: Sequence[Operator]
    operator_at: Mapping[Site, Operator]
    findings: tuple[Finding, ...]
    unsupported: tuple[str, ...]
    unreadable: tuple[str, ...]

    @property
    def is_sound(self) -> bool:
        return not (self.findings or self.unsupported or self.unreadable)


def with_quirks(operator: Operator) -> list[Deviation]:
    """The hook that lowers as the suite's reference computes."""
    return list(dialect_named(operator.context.graph.dialect).quirks_of(operator).values())


def without_quirks(operator: Operator) -> list[Deviation]:
    """The hook that lowers by the specification alone."""
    return []


def lower(
    graph: Graph,
    inputs: Mapping[str, Array],
    tape: Tape | None = None,
    *,
    hook: Hook = with_quirks,
    enforce: bool = True,
) -> Lowering:
    """Inputs that are not given have unknown values: what depends on them is neither checked nor lowered."""
    entry, *others = graph.blocks.values()
    # Every other block is first checked on its declared types, whether or not the run will reach it.
    apart = Walker(graph, Tape(), without_quirks, enforce=enforce, follows_calls=False)
    for block in others:
        apart.walk(Frame(block, f"{block.name}/"), {})
    main = Walker(graph, tape or Tape(), hook, enforce=enforce, follows_calls=apart.is_sound)
    main.walk(Frame(entry), inputs)
    return Lowering(
        graph,
        main.dialect,
        main.tape,
        main.symbols.tensors,
        main.handed_from,
        tuple(main.operators),
        apart.operator_at | main.operator_at,
        (*main.findings, *apart.findings),
        (*main.unsupported, *apart.unsupported),
        (*main.unreadable, *apart.unreadable),
    )
