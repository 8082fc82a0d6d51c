"""How an operator is computed other than its lowering says: by a suite's quirk, or by a backend's mistake."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Change = Callable[[Any], Any]
# From a primitive and its operands to the Value that takes the place of its result, or None to leave it.
Rewrite = Callable[[Any, Sequence[Any]], Any]


@dataclass(frozen=True, eq=False, kw_only=True)
class Deviation:
    """A change that is laid over one operator's lowering. Its parts act in this order.

    `slots` gives new operands and attributes, each from all the bound ones.
    `lower` takes the operator and the tape, and stands in for the whole lowering.
    `roles` changes what plays a role: under the key `role` each time, and under `(role, n)` only the n-th time.
    `rewrite` replaces single steps, and `result` changes each result.
    """

    slots: Mapping[str, Change] = field(default_factory=dict)
    lower: Callable[[Any, Any], Any] | None = None
    roles: Mapping[Any, Change] = field(default_factory=dict)
    rewrite: Rewrite | None = None
    result: Change | None = None
