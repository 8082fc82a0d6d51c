"""Cases that are built in code, and not read from a file."""
