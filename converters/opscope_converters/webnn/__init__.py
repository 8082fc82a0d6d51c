"""WebNN's web-platform-tests vectors."""
