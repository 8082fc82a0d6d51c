"""Makes a failing case small. It knows only a predicate on cases, and nothing of backends or of single operators.

A pass proposes cases. The Shrinker keeps one if it is as valid as the best so far, is simpler, and still fails.
"""

from opscope_engine.transform.shrink.needs import Need, find_needs, find_value_needs
from opscope_engine.transform.shrink.operators import cut_operators, with_every_result
from opscope_engine.transform.shrink.passes import shrink_structure
from opscope_engine.transform.shrink.shrinker import Failure, Shrinker
from opscope_engine.transform.shrink.specimen import Size, Specimen
from opscope_engine.transform.shrink.values import simplify_values

__all__ = [
    "Failure",
    "Need",
    "Shrinker",
    "Size",
    "Specimen",
    "cut_operators",
    "find_needs",
    "find_value_needs",
    "shrink_structure",
    "simplify_values",
    "with_every_result",
]
