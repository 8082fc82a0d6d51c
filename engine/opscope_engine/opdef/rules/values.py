"""Rules on the values of attributes and parameters."""

from collections.abc import Iterator, Sequence

from opscope_engine.ir.edits import SetAttribute
from opscope_engine.ir.findings import Finding, Picture
from opscope_engine.ir.wording import bracketed


def within(
    name: str,
    values: int | Sequence[int],
    low: int | None = None,
    high: int | None = None,
    *,
    rule: str,
    picture: Picture | None = None,
) -> Iterator[Finding]:
    """Every value lies between `low` and `high`, both included."""
    items = [values] if isinstance(values, int) else list(values)
    held = [item if low is None else max(item, low) for item in items]
    held = [item if high is None else min(item, high) for item in held]
    if held == items:
        return
    if low is None or high is None:
        bound, needs = (
            (f"at least {low}", f"{name} >= {low}") if high is None else (f"at most {high}", f"{name} <= {high}")
        )
    else:
        bound, needs = (
            (str(low), f"{name} = {low}") if low == high else (f"{low} to {high}", f"{low} <= {name} <= {high}")
        )
    is_list = not isinstance(values, int)
    shown = bracketed(items) if is_list else str(values)
    yield Finding(
        rule,
        f"{name} is {shown} but {'every value ' if is_list else ''}must be {bound}",
        needs=needs,
        here=f"{name} = {shown}",
        attributes=(name,),
        fix=(SetAttribute.here(name, tuple(held) if is_list else held[0]),),
        picture=picture,
    )
