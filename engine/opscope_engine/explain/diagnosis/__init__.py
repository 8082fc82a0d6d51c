"""Judges a backend's tensors, and says which mistake would have produced them."""

from opscope_engine.explain.diagnosis.mistake import Kind
from opscope_engine.explain.diagnosis.sums import ErrorSums, error_sums
from opscope_engine.judge.assessing import assess, assess_expected
from opscope_engine.judge.assessment import Assessment, Diagnosis

__all__ = ["Assessment", "Diagnosis", "ErrorSums", "Kind", "assess", "assess_expected", "error_sums"]
