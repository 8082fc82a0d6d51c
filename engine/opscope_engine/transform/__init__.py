"""Other cases and models made from a given case."""
