"""The views beside the graph."""
