"""Arithmetic that more than one dialect needs, composed from primitives."""
