"""Arm TOSA tests: a graph as JSON or a flatbuffer, with a descriptor and tensor files beside it."""
