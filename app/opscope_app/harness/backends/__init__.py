"""Live backends: somebody else's program or function, run on a case in a process of its own."""
