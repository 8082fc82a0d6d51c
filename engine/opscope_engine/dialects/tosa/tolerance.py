"""How Arm's conformance suite judges a result."""

from opscope_engine.compare import EXACT, Close, Tolerance
from opscope_engine.dialect import Judged

_FLOATS = Close("|result - expected| <= 0.001 + 0.00001 * |expected|", absolute=1e-3, relative=1e-5)


def tolerance(judged: Judged) -> Tolerance:
    return _FLOATS if judged.dtype.is_float else EXACT
