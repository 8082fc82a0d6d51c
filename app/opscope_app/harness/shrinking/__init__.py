"""Shrinks a case that a live backend fails."""

from opscope_app.harness.shrinking.result import Shrunk, Step
from opscope_app.harness.shrinking.session import DoesNotFail, shrink
from opscope_app.harness.shrinking.trials import Limits

__all__ = ["DoesNotFail", "Limits", "Shrunk", "Step", "shrink"]
