"""Android's generated NNAPI tests, which are C++ source. They are parsed and never compiled."""
