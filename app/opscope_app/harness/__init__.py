"""Work on many cases at once."""
