"""Judges a backend's tensors, and says which mistake would have produced them."""

from opscope_engine.diagnosis.assessing import assess, assess_expected
from opscope_engine.diagnosis.assessment import Assessment, Diagnosis
from opscope_engine.diagnosis.mistake import Kind
from opscope_engine.diagnosis.sums import ErrorSums, error_sums

__all__ = ["Assessment", "Diagnosis", "ErrorSums", "Kind", "assess", "assess_expected", "error_sums"]
