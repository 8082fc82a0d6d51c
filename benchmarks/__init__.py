"""Measures opscope against its speed targets: `python -m benchmarks --help`."""
