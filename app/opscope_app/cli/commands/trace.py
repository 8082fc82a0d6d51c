"""opscope trace"""

from collections.abc import Iterator, Sequence
from itertools import islice
from math import isfinite
from typing import Any

import click
import numpy as np
from click import BadParameter

from opscope_app.cli import options
from opscope_app.cli.options import one_report
from opscope_app.cli.terminal import emit, say, stop
from opscope_engine import Report
from opscope_engine.explain.trace import Trace
from opscope_engine.explain.trace import trace as traced
from opscope_engine.explain.trace.formatting import number
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.wording import bracketed, counted
from opscope_engine.judge.sentence import verdict_sentence

_MOST_SOURCES_IN_JSON = 1_000_000
_MOST_SOURCES_PRINTED = 24


@click.command()
@options.file
@click.option("--tensor", required=True, metavar="NAME", help="The tensor's name; in a subgraph, block/name.")
@click.option("--index", default="", metavar="I,J,...", help="The element. A tensor of rank 0 needs none.")
@options.case
@options.inputs
@options.seed
@options.json
def trace(file: str, tensor: str, index: str, case: str | None, inputs: Sequence[str], seed: int, json: bool) -> None:
    """Show how one element was computed, and from which elements."""
    place = _index(index)
    _, report = one_report(file, case, inputs, seed, json=json)
    if report.outcome is Outcome.UNSUPPORTED:
        stop(verdict_sentence(report), 1)
    result = traced(report, tensor, place)
    count = sum(int(np.count_nonzero(mask)) for mask in result.sources.values())
    if json:
        sources = [
            {"tensor": name, "index": at, "value": _strict(value)}
            for name, at, value in islice(_sources(report, result), _MOST_SOURCES_IN_JSON)
        ]
        emit(
            {
                "tensor": tensor,
                "index": place,
                "op": result.op,
                "value": _strict(result.value),
                "formula": result.formula,
                "steps": [{"label": label, "text": text} for label, text in result.steps],
                "sources": sources,
                "sources_left_out": count - len(sources),
                "inputs": "synthetic" if report.synthetic else "file",
                "outcome": report.outcome,
            }
        )
        return
    say(f"{tensor}{bracketed(place)} = {number(result.value)}" + (f", from {result.op}" if result.op else ""))
    for label, text in (*result.steps, *([("formula", result.formula)] if len(result.steps) > 1 else [])):
        say(f"  {label:<19}{text}")
    if count:
        say(f"It depends on {counted(count, 'element')}:")
    for name, at, value in islice(_sources(report, result), _MOST_SOURCES_PRINTED):
        say(f"  {name}{bracketed(at)} = {number(value)}")
    if count > _MOST_SOURCES_PRINTED:
        say(f"  and {count - _MOST_SOURCES_PRINTED:,} more, which --json lists")
    if report.synthetic:
        say("The inputs are synthetic.")
    if report.outcome is not Outcome.VALID:
        say(f"{verdict_sentence(report)}.")


def _index(text: str) -> tuple[int, ...]:
    try:
        return tuple(int(part) for part in text.strip("[]() ").replace(",", " ").split())
    except ValueError:
        raise BadParameter(f"{text!r} is no list of whole numbers, such as 0,2,1", param_hint="--index") from None


def _sources(report: Report, result: Trace) -> Iterator[tuple[str, list[int], Any]]:
    for name, mask in result.sources.items():
        values = report.values(name)
        assert values is not None
        places = np.flatnonzero(mask)[:_MOST_SOURCES_IN_JSON]
        indices = np.transpose(np.unravel_index(places, mask.shape)).tolist() if mask.ndim else [[]]
        for index, value in zip(indices, values.flat[places].tolist(), strict=True):
            yield name, index, value


def _strict(value: float) -> float | str:
    """JSON has no NaN and no infinity."""
    if isinstance(value, float) and not isfinite(value):
        return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}[str(value)]
    return value
