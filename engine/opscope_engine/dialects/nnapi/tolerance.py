"""How Android's test harness judges a result."""

from opscope_engine.compare import EXACT, Close, Tolerance
from opscope_engine.dialect import Judged
from opscope_engine.dtypes import FLOAT16, FLOAT32

_FLOAT32 = Close("float32: |result - expected| <= 0.00001 + 5 * 2^-23 * |expected|", 1e-5, 5 * 2**-23)
_FLOAT16 = Close("float16 and relaxed float32: |result - expected| <= 5 * 2^-10 * (1 + |expected|)", 5 / 1024, 5 / 1024)
_QUANTISED = Close("quantised: |result - expected| <= 1", 1)


def tolerance(judged: Judged) -> Tolerance:
    if judged.dtype is FLOAT32:
        return _FLOAT16 if judged.settings.get("relaxed") else _FLOAT32
    if judged.dtype is FLOAT16:
        return _FLOAT16
    return _QUANTISED if "QUANT" in str(judged.tensor.type_name) else EXACT
