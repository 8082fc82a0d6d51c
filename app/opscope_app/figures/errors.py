"""Where a comparison's mismatches lie."""

import numpy as np

from opscope_engine.compare import Comparison
from opscope_engine.wording import first_index


def worst(comparison: Comparison) -> tuple[int, ...]:
    """The mismatch with the largest error."""
    errors = np.where(comparison.mismatches, np.nan_to_num(comparison.error, nan=np.inf), -1)
    return first_index(errors == errors.max())
