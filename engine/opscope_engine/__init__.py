"""Checks, runs and judges operator tests. It knows no file format and no user interface."""

from opscope_engine.case import Case
from opscope_engine.diagnosis import Assessment, assess
from opscope_engine.errors import Unreadable, Unsupported
from opscope_engine.report import Report
from opscope_engine.running import run

__all__ = ["Assessment", "Case", "Report", "Unreadable", "Unsupported", "assess", "run"]
