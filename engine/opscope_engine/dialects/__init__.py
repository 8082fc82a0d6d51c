"""The operator sets. Each package has a `base` module that holds its Dialect, and one module for each family."""
