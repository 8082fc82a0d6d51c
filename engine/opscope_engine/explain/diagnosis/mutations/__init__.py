"""Mistakes that nobody listed: small changes to an operator's tape, to what it reads, and to the graph round it."""
