"""The verdict on a file's expected values, or on a backend's tensors."""
