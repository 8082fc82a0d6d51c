"""Mistakes that are read off the backend's values: a constant that they imply, or where each of them came from."""
