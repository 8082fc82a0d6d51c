"""Android NNAPI."""
