"""What an operator and a dialect are defined with: signatures, binding, shared rules and tolerances."""
