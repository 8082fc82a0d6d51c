"""One package for each operator set. Its module `base` holds the Dialect, under the package's name."""

import importlib
import pkgutil
from functools import cache

from opscope_engine.opdef.dialect import Dialect


def dialect_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


@cache
def dialect_named(name: str) -> Dialect:
    """Imports every module of the dialect's package, each of which registers its operators or quirks."""
    package = importlib.import_module(f"{__name__}.{name}")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
    dialect: Dialect = getattr(importlib.import_module(f"{package.__name__}.base"), name)
    return dialect
