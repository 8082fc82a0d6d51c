import os
import subprocess
import sys
from graphlib import TopologicalSorter

import grimp
import pytest

from tests.shared import SAMPLES

TAPE = ("opscope_engine.tape.tape", "opscope_engine.tape.primitives")


def test_the_only_import_cycle_is_between_the_tape_and_its_primitives():
    """Imports inside functions and behind TYPE_CHECKING count too."""
    graph = grimp.build_graph("opscope_engine", "opscope_converters", "opscope_app", cache_dir=None)

    def unit(module):
        return TAPE[0] if module.startswith(TAPE) else module

    order = TopologicalSorter()
    for module in graph.modules:
        order.add(unit(module), *set(map(unit, graph.find_modules_directly_imported_by(module))) - {unit(module)})
    assert {"opscope_app.cli", TAPE[0]} <= set(order.static_order())  # which raises for a cycle, and names it


@pytest.mark.slow
def test_the_library_leaves_the_hosts_thread_settings_alone():
    script = """
import os, opscope_app.cli, opscope_converters
from opscope_engine import make_case, run
assert run(make_case("webnn", "abs", {"input": [-1.0]})).engines_agree
print([name for name in os.environ if "BLAS" in name or "THREADS" in name])
"""
    environment = {name: value for name, value in os.environ.items() if "BLAS" not in name and "THREADS" not in name}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout == "[]\n"


@pytest.mark.slow
def test_a_run_loads_no_more_than_it_needs_and_onnx_still_loads_after_it():
    script = f"""
import sys, opscope_converters
report = next(opscope_converters.load({str(SAMPLES / "tosa/edge-filter")!r})).run()
print(report.engine, [name for name in ("onnx", "zipfile", "opscope_engine.explain") if name in sys.modules])
import onnx
from opscope_engine import *
from opscope_engine.transform.onnx_export import export_model
onnx.checker.check_model(onnx.load_from_string(export_model(report)[0]))
print(assess(report, report.outputs).verdict)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == "onnxruntime []\npass\n"
