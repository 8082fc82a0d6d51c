"""Pure functions from data to markup and to heatmaps."""
