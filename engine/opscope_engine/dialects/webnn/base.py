"""WebNN's data types, and what all of its operators share."""

from opscope_engine import dtypes as dt
from opscope_engine.dialect import Dialect
from opscope_engine.dialects.webnn.tolerance import tolerance

_TYPES = (dt.FLOAT32, dt.FLOAT16, dt.INT32, dt.UINT32, dt.INT64, dt.UINT64, dt.INT8, dt.UINT8, dt.INT4, dt.UINT4)

webnn = Dialect("WebNN", types={dtype.name: dtype for dtype in _TYPES}, tolerance=tolerance)

FLOATS = "float32|float16"
ANY = "|".join(webnn.types)
