"""An operator set: its types, its operators and its way of judging a result."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from opscope_engine.ir.case import Graph, Tensor
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.signature import Versions

if TYPE_CHECKING:
    from opscope_engine.execute.lowering import Placed
    from opscope_engine.opdef.tolerance import Tolerance

OperatorClass = TypeVar("OperatorClass", bound=type[Operator])


@dataclass(frozen=True)
class Judged:
    """The tensor whose tolerance is asked for. `operators` are those whose errors it may hold, its maker last."""

    address: str
    tensor: Tensor
    dtype: DType
    operators: Sequence[Operator]
    graph: Graph
    inputs: Mapping[str, Array]
    settings: Mapping[str, Any]
    tensors: Mapping[str, "Placed"] = field(default_factory=dict)
    has_own_inputs: bool = True


@dataclass(eq=False)
class Dialect:
    """`types` maps the dialect's names to element types, and `synonyms` maps older names to those.

    `notes` gives remarks on a graph that are no faults.
    """

    title: str
    types: Mapping[str, DType]
    tolerance: Callable[[Judged], "Tolerance"]
    synonyms: Mapping[str, str] = field(default_factory=dict)
    notes: Callable[[Graph, Sequence[Operator]], Sequence[str]] = lambda graph, operators: ()
    operators: dict[str, type[Operator]] = field(default_factory=dict)

    def operator(
        self, name: str, summary: str, *, since: str | None = None, until: str | None = None
    ) -> Callable[[OperatorClass], OperatorClass]:
        """Registers a class. `summary` says in one line what the operator computes."""

        def register(cls: OperatorClass) -> OperatorClass:
            cls.name, cls.summary, cls.versions, cls.dialect = name, summary, Versions(since, until), self
            self.operators[name] = cls
            return cls

        return register

    def type_name(self, tensor: Tensor, dtype: DType | None = None) -> str | None:
        """The present name of a tensor's declared type, or else of the type that it turned out to have."""
        if tensor.type_name is not None:
            return self.synonyms.get(tensor.type_name, tensor.type_name)
        return next((name for name, known in self.types.items() if known is dtype), None)


@cache
def dialect_named(name: str) -> Dialect:
    """Imports every module of the dialect's package, each of which registers its operators."""
    package = importlib.import_module(f"opscope_engine.dialects.{name}")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
    dialect: Dialect = getattr(importlib.import_module(f"{package.__name__}.base"), name)
    return dialect
