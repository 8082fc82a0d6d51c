"""How long the app takes from a click until the result is painted, in Chromium at 1280 x 720."""

import sys
from functools import partial
from itertools import pairwise
from statistics import median

import pytest

from benchmarks.graphs import chain
from benchmarks.parts import Row
from opscope_converters import load
from tests.browser.visitor import Visitor
from tests.serving import CHROMIUM, chromium, free_port, served
from tests.shared import PROJECT, SAMPLES, corpus

_ROUNDS = 9
_CONTENT = "plot.heatmap.panel.texts.join()"
_PLOTS = "[...document.querySelectorAll('.heatmap.result')]"
_FIRST_LIT = "Math.min(...document.querySelector('.heatmap.operand').heatmap.lit)"
# From the mouse's event to the frame after the one in which the page first holds what is waited for.
_STOPWATCH = """([condition, event]) => {
    const holds = new Function(`return ${condition}`);
    if (holds()) throw new Error(`${condition} holds already`);
    window.lap = new Promise((resolve) => addEventListener(event, ({ timeStamp }) => {
        const done = () => resolve((performance.now() - timeStamp) / 1000);
        const look = () => requestAnimationFrame(holds() ? done : look);
        look();
    }, { once: true, capture: true }));
}"""


def measure(bench):
    if CHROMIUM is None:
        pytest.skip("chromium is not on PATH")
    port = free_port()
    command = [sys.executable, "-m", "streamlit", "run", "app", f"--server.port={port}", "--server.headless=true"]
    with served(command, port, cwd=PROJECT) as address, chromium() as browser:
        visitor = Visitor(browser.new_page(viewport={"width": 1280, "height": 720}), address)
        for name, choices in (("case", _cases), ("node", _nodes), ("slice", _slices), ("cell", _cells)):
            laps = list(choices(visitor, bench.scratch))
            detail = f"median of {len(laps)}, each new; slowest {max(laps):.2f} s"
            yield Row(f"in the browser: choosing a {name}", median(laps), "s", 0.25, 0.15, detail=detail)
        for where, path, tensor in _hovered():
            laps = list(_hovers(visitor, path, tensor))
            detail = f"median of {len(laps)}; slowest {max(laps):.3f} s"
            yield Row(f"in the browser: a hover lights its sources, {where}", median(laps), "s", 0.05, detail=detail)
        yield from _first_views(visitor, bench.scratch)


def _cases(visitor, scratch):
    """A step counts where the next case's values are others, so that its heatmap can be told from the last."""
    path = corpus("webnn-json") / "conv2d.json"
    outputs = [sorted(entry.read().expected.outputs["output"].flat) for entry in load(path)]
    visitor.visit(path=path)
    button = visitor.page.locator(".st-key-chevron_right button:visible")
    for last, following in pairwise(outputs):
        _note_first_plot(visitor)
        if last == following:
            button.click()
            visitor.settle()
        else:
            yield _lap(visitor, button.click, _drawn(f"{_CONTENT} !== window.last"))


def _nodes(visitor, scratch):
    visitor.visit(path=chain(scratch / "short", 12, (64, 64)))
    visitor.page.get_by_role("button", name="Fit the graph").click()
    for number in range(1, _ROUNDS + 1):
        yield _lap(visitor, visitor.node(f"t{number}").click, _drawn(f"plot.dataset.tensor === 't{number}'"))


def _slices(visitor, scratch):
    visitor.visit(path=chain(scratch / "deep", 1, (_ROUNDS + 1, 48, 48)))
    for number in range(1, _ROUNDS + 1):
        box = visitor.page.locator(".st-key-slicer-0 [data-testid=stSlider]").bounding_box()
        x, y = box["x"] + 6 + (box["width"] - 12) * number / _ROUNDS, box["y"] + box["height"] / 2
        shown = _drawn(f"plot.heatmap.grid.elements[0] === {number * 48 * 48}")
        yield _lap(visitor, lambda x=x, y=y: visitor.page.mouse.click(x, y), shown)


def _cells(visitor, scratch):
    """Until the cell's arithmetic is shown."""
    visitor.visit(path=SAMPLES / "tosa/edge-filter", tensor="sums")
    for number in range(1, _ROUNDS + 1):
        visitor.point_at([0, number, 3, 0])
        steps = f"document.querySelector('.trace h4')?.textContent.includes('[0, {number}, 3, 0]')"
        yield _lap(visitor, visitor.click_here, steps)


def _hovered():
    yield "14 x 14 cells", SAMPLES / "tosa/edge-filter", "sums"
    yield "112 x 112 cells", corpus("networks") / "hand-int8", "layer_277"


def _hovers(visitor, path, tensor):
    visitor.visit(path=path, tensor=tensor)
    for number in range(1, _ROUNDS + 1):
        x, y = visitor.cell_centre([0, number + 1, 3, 0])
        moved = f"{_FIRST_LIT} !== {visitor.page.evaluate(_FIRST_LIT)}"
        yield _lap(visitor, partial(visitor.page.mouse.move, x, y), moved, "pointermove")


def _first_views(visitor, scratch):
    largest = max((p for name in ("nnapi-2019", "nnapi-2022") for p in corpus(name).rglob("*.cpp")), key=_size)
    views = {
        "the first heatmap of a 6000 x 6000 tensor": (
            chain(scratch / "large", 1, (6000, 6000)),
            _drawn("plot.dataset.tensor === 't1'"),
        ),
        "the case list of the largest NNAPI file": (
            largest,
            "document.querySelector('.st-key-example, .st-key-chevron_right')",
        ),
        "a graph of 1,000 operators": (
            chain(scratch / "long", 1000, (8, 8)),
            "document.querySelectorAll('.graph .operator').length === 1000",
        ),
        "the int8 hand network, drawn at a size that can be read": (
            corpus("networks") / "hand-int8",
            "document.querySelector('.graph .main') && document.querySelector('.canvas.mapped')?.view.scale > 0.8",
        ),
    }
    for work, (path, condition) in views.items():
        visitor.visit()
        visitor.open_menu("Local path")
        visitor.page.get_by_role("textbox", name="on this machine").fill(str(path))
        visitor.received = 0
        seconds = _lap(visitor, visitor.page.get_by_role("button", name="Open the path").click, condition)
        yield Row(f"in the browser: {work}", seconds, "s", 3, 1, detail="from the click that opens the file")
        if "6000" in work:
            yield Row("sent to the browser for that view", visitor.received / 1e6, "MB", 1)


def _lap(visitor, click, condition, event="pointerup"):
    visitor.page.evaluate(_STOPWATCH, [condition, event])
    click()
    seconds = visitor.page.evaluate("Promise.race([window.lap, new Promise((_, late) => setTimeout(late, 60000))])")
    visitor.settle()
    return seconds


def _note_first_plot(visitor):
    visitor.page.wait_for_function(_drawn(f"(window.last = {_CONTENT})"))


def _drawn(condition):
    return f"{_PLOTS}.some((plot) => {condition})"


def _size(path):
    return path.stat().st_size
