"""Rules that more than one dialect needs. Each yields findings, and nothing where it holds."""
