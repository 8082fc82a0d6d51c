"""A format that opscope does not know. A file is three lines: the operator and its gain, the signal, the levels."""

from dataclasses import replace

import numpy as np

from opscope_converters.entry import Entry
from opscope_converters.format import Format
from opscope_engine import make_case
from opscope_engine.ir.case import Expectation, Outcome


class ToyFormat(Format):
    dialect = "toy"
    title = "Toy"

    def recognises(self, content):
        return content.data.startswith(b"toy ")

    def entries(self, file, content):
        return [Entry(file.path, "only", self.dialect, lambda: read(content.text.body))]


def read(text):
    (_, op, gain), signal, levels = (line.split() for line in text.splitlines())
    case = make_case("toy", op, {"signal": np.array(signal, np.float32)}, {"gain": float(gain)})
    return replace(case, expected=Expectation(Outcome.VALID, outputs={"level": np.array(levels, np.int8)}))
