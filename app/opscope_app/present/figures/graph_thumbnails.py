"""A tensor as a picture of a few pixels, for its box in the graph."""

import base64
import io

import numpy as np
from PIL import Image

from opscope_engine.ir.dtypes import Array

_MOST_PIXELS, _MOST_AVERAGED = 28, 3
_BLUE = (59, 125, 221)


def thumbnail(values: Array) -> str:
    """A data URL. The two longest axes are sampled, the rest averaged, and large values are opaque."""
    values = np.atleast_2d(values.squeeze())
    shown = sorted(range(values.ndim), key=lambda axis: -values.shape[axis])[:2]
    if values.ndim == 3 and values.shape[0] == values.shape[1]:  # a square image, however many channels it has
        shown = [0, 1]
    limits = [_MOST_PIXELS if axis in shown else _MOST_AVERAGED for axis in range(values.ndim)]
    sample = values[tuple(slice(None, None, -(-size // most)) for size, most in zip(values.shape, limits, strict=True))]
    with np.errstate(all="ignore"):
        plane = sample.astype(np.float64).mean(tuple(axis for axis in range(values.ndim) if axis not in shown))
        finite = plane[np.isfinite(plane)]
        low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
        share = np.nan_to_num((plane - low) / ((high - low) or 1)).clip(0, 1)
    image = Image.new("RGBA", plane.shape[::-1], _BLUE)
    image.putalpha(Image.fromarray(np.ascontiguousarray(30 + 15 * np.round(15 * share), np.uint8)))
    stream = io.BytesIO()
    image.save(stream, "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(stream.getvalue()).decode()}"
