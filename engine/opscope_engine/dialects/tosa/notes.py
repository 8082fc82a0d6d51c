"""What a graph asks of a backend: a profile, extensions, and perhaps more than level 8K."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir.case import Graph
from opscope_engine.ir.wording import listed
from opscope_engine.opdef.operator import Operator
from opscope_engine.tape import NotKnown

_PROFILES = frozenset({"PRO-INT", "PRO-FP"})
_EXTENSIONS = (
    "ARGMIN BF16 CONTROLFLOW DOUBLEROUND DYNAMIC FFT FP8E4M3 FP8E5M2 INEXACTROUND INT4 INT16 INT64 MX-COMMON "
    "MX-FP4E2M1 MX-FP6E2M3 MX-FP6E3M2 MX-FP8E4M3 MX-FP8E5M2 MX-INT8 MXFP-CONV SHAPE VARIABLE"
)
OPTIONAL_PARTS = _PROFILES | {f"EXT-{name}" for name in _EXTENSIONS.split()}
_MAX_NESTING = 6


def needs(graph: Graph, operators: Sequence[Operator]) -> frozenset[str]:
    """The profiles and extensions, by the names that they have from 1.0 on, in earlier versions too."""
    names = {name for each in _of_tosa(operators) for name in (each.profile(), *each.extensions())}
    return frozenset(name for name in names if name)


def notes(graph: Graph, operators: Sequence[Operator]) -> list[str]:
    remarks = [_describe_needs(graph, needs(graph, operators))] if operators else []
    if graph.version >= "1.1":
        remarks.append(f"TOSA {graph.version} is a draft. opscope follows it as Arm's tosa-tools 2026.11 do.")
    if graph.version >= "0.60":
        remarks += [f"Goes past level 8K: {excess}." for excess in dict.fromkeys(beyond_level(graph, operators))]
    return [*remarks, *dict.fromkeys(note for operator in _of_tosa(operators) for note in operator.notes())]


def beyond_level(graph: Graph, operators: Sequence[Operator]) -> Iterator[str]:
    for operator in _of_tosa(operators):
        with suppress(NotKnown):
            for subject, amount, most in operator.level_limits():
                if amount > most:
                    yield f"in {operator.name}, {subject} is {amount:,}, above {most:,}"
    if graph.version >= "0.80" and _nests_too_deep(graph):
        yield f"control flow is nested more than {_MAX_NESTING} deep"


def _of_tosa(operators: Sequence[Operator]) -> list[TosaOperator]:
    return [operator for operator in operators if isinstance(operator, TosaOperator)]


def _describe_needs(graph: Graph, names: frozenset[str]) -> str:
    if graph.version < "1.0":
        return f"Needs the {'Main' if 'PRO-FP' in names else 'Base'} Inference profile."
    profiles, extensions = sorted(names & _PROFILES), sorted(names - _PROFILES)
    sentence = f"Needs the {_name_all('profile', profiles or ['PRO-INT or PRO-FP'])}"
    if extensions:
        sentence += f", with the {_name_all('extension', extensions)}"
    return f"{sentence}."


def _name_all(noun: str, names: Sequence[str]) -> str:
    return f"{noun}s {listed(names)}" if len(names) > 1 else f"{noun} {names[0]}"


def _nests_too_deep(graph: Graph) -> bool:
    reached = {graph.entry.name}
    for _ in range(_MAX_NESTING + 1):
        called = {name for caller in reached for node in graph.blocks[caller].nodes for name in node.subgraphs}
        reached = called & set(graph.blocks)
    return bool(reached)
