"""Arm TOSA, versions 0.40 to 1.0."""
