"""Finds tests in files, folders and archives, and reads them into cases."""

from opscope_converters.discovery import load
from opscope_converters.entry import Entry

__all__ = ["Entry", "load"]
