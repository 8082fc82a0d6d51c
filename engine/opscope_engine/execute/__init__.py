"""From a graph to values: the walk that checks and lowers it, synthetic inputs, and the two runtimes."""
