"""Which specification a file's version number stands for."""

from opscope_engine.execute.lowering import lower
from opscope_engine.ir.case import Graph
from opscope_engine.ir.errors import Unsupported

_TYPE_RULES = ("WrongInputType", "WrongOutputType", "WrongAccumulatorType")


def version_of(major: int, minor: int) -> tuple[str, tuple[str, ...]]:
    """The version that opscope reads the file as, and a note if that is not the file's own."""
    given = f"{major}.{minor}"
    if major == 0 and 40 <= minor < 90:
        version = "0.40" if minor < 50 else "0.60" if minor < 70 else "0.80"
    elif major == 1 and minor in (0, 1):
        version = "1.0"
    else:
        raise Unsupported(f"this is a TOSA {given} file; opscope reads 0.40, 0.60, 0.80, 1.0 and 1.1")
    return version, () if version == given else (f"This TOSA {given} file is read and run as {version}.",)


def refuse_additions(graph: Graph) -> None:
    """1.1 gives old operators more types. In a 1.1 file those are no faults, only more than opscope can do."""
    for block in graph.blocks.values():
        if any(node.op == "CAST" and node.attributes.get("input_unsigned") for node in block.nodes):
            raise Unsupported("this TOSA 1.1 file has a CAST of unsigned data, which 1.0 does not have")
    for finding in lower(graph, {}).findings:
        if finding.rule in _TYPE_RULES:
            raise Unsupported(f"this TOSA 1.1 file goes beyond 1.0, where {finding.message}")
