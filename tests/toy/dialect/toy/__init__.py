"""A dialect that opscope does not know, with one operator."""
