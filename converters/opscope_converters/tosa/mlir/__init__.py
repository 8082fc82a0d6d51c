"""TOSA as MLIR text: a parser that verifies nothing, the cases that a text's functions stand for, and a printer."""
