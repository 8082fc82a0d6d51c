"""A shrunk failure as a short report in Markdown. Whatever a file or a backend worded stands in a code block."""

import re
import shlex
from collections.abc import Iterable, Iterator

import numpy as np

from opscope_app.harness.shrinking import Shrunk
from opscope_app.harness.shrinking.saving import ACTUAL_FOLDER
from opscope_app.present.visible import visible
from opscope_engine import Report
from opscope_engine.ir.wording import bracketed, counted, listed
from opscope_engine.transform.shrink import Size

_MOST_VALUES = 64
_MOST_LINES = 60


def bug_report(shrunk: Shrunk, test_file: str) -> str:
    graph, lowering = shrunk.report.case.graph, shrunk.report.lowering
    assert lowering
    known = [op for op in graph.operators if op in lowering.dialect.operators]
    subject = listed(f"`{op}`" for op in known[:3]) or "A graph"
    commands = [shlex.join(["opscope", "compare", f"DIR/{test_file}", "--backend", shrunk.backend])]
    if shrunk.ruling.answer.tensors:
        commands.append(shlex.join(["opscope", "compare", f"DIR/{test_file}", "--actual", f"DIR/{ACTUAL_FOLDER}"]))
    origin = [f"case     {shrunk.report.case.name}", f"backend  {shrunk.backend}", f"version  {graph.version}"]
    sections = [
        f"# {subject} fails ({lowering.dialect.title})",
        _block([*(origin if graph.version else origin[:2]), "", *outline(shrunk)]),
        "## What happens",
        _block(failure_lines(shrunk)),
    ]
    if shrunk.needs:
        sections += ["## What it needs", "Each line is one change to the small test.", _block(need_lines(shrunk))]
    sections += ["## The test", _block(_graph_lines(shrunk.report))]
    if shrunk.ruling.answer.tensors:
        sections += ["## The results", "The right values are opscope's.", _block(_result_lines(shrunk))]
    return "\n\n".join([*sections, "## To reproduce it", "DIR is the folder of this report.", _block(commands)])


def outline(shrunk: Shrunk) -> Iterator[str]:
    yield f"Shrunk from {size_text(shrunk.before)} to {size_text(shrunk.after)}, in {counted(shrunk.runs, 'run')}."
    if shrunk.stopped:
        yield f"Stopped {shrunk.stopped}, so this is the best case so far."
    if shrunk.flakiness:
        yield str(shrunk.flakiness)


def failure_lines(shrunk: Shrunk) -> Iterator[str]:
    yield from str(shrunk.ruling).splitlines()
    if shrunk.earlier_diagnosis:
        yield f"  {'before':<9}{shrunk.earlier_diagnosis.message} [{shrunk.earlier_diagnosis.kind}]"


def need_lines(shrunk: Shrunk) -> Iterator[str]:
    if shrunk.needs:
        yield f"It fails {shrunk.condition}."
    yield from (f"  {need.evidence}" for need in shrunk.needs)


def size_text(size: Size) -> str:
    return f"{counted(size.operators, 'operator')} and {counted(size.elements, 'element')}"


def _graph_lines(report: Report) -> Iterator[str]:
    assert report.lowering
    block, operators = report.case.graph.entry, report.lowering.operator_at.values()
    for node in (node for node in block.nodes if node.operands or len(block.nodes) == 1):
        slots = {port.name: port.slot for each in operators if each.node is node for port in each.ports}
        yield f"{listed(node.outputs)} = {node.op}"
        yield from (f"  {name} = {value}" for name, value in node.attributes.items())
        for name in dict.fromkeys(name for name in (*node.operands, *node.outputs) if name in block.tensors):
            tensor = block.tensors[name]
            words = [f"  {slots.get(name, 'operand')}: {name}", tensor.type_name or ""]
            if tensor.shape is not None:
                words.append(bracketed(tensor.shape))
            if scaling := tensor.quantization:
                words.append(f"(scale {_values(np.array(scaling.scales))}, zero point {scaling.zero_point})")
            if name not in node.outputs and (values := report.values(name)) is not None:
                words.append(f"= {_values(values)}")
            yield " ".join(filter(None, words))


def _result_lines(shrunk: Shrunk) -> Iterator[str]:
    for name, right in shrunk.report.outputs.items():
        if name in shrunk.ruling.answer.tensors:
            yield from (name, f"  right    {_values(right)}")
            yield f"  backend  {_values(np.asarray(shrunk.ruling.answer.tensors[name]))}"


def _values(values: np.ndarray) -> str:
    shown = ", ".join(map(str, values.flat[:_MOST_VALUES]))
    return f"{shown}, ..." if values.size > _MOST_VALUES else shown


def _block(lines: Iterable[str]) -> str:
    """Its fence is longer than any run of backticks within it."""
    every = list(lines)
    text = visible("\n".join(every if len(every) <= _MOST_LINES else [*every[:_MOST_LINES], "..."]))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
