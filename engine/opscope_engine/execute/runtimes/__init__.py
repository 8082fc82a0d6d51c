"""The two engines that run a Tape."""
