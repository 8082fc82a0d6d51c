"""The operations of other dialects with which people wrap TOSA operators into a test."""

TERMINATORS = frozenset({"return", "func.return", "std.return", "util.return", "tosa.yield"})
CALLS = frozenset({"call", "func.call", "std.call", "util.call"})
CONSTANTS = frozenset(
    {
        "arith.constant",
        "constant",
        "std.constant",
        "util.unfoldable_constant",
        "iree.unfoldable_constant",
        "flow.tensor.constant",
        "flow.tensor.dynamic_constant",
    }
)
# These hand their operands on: to hide them from an optimiser, to forget a size, or in PyTorch's type for a tensor.
BARRIERS = frozenset(
    {
        "tensor.cast",
        "util.optimization_barrier",
        "util.do_not_optimize",
        "iree.do_not_optimize",
        "torch_c.to_builtin_tensor",
        "torch_c.from_builtin_tensor",
    }
)

# IREE's checks of a truth value, with the value that each expects.
TRUTH_CHECKS = {"check.expect_true": True, "check.expect_all_true": True, "check.expect_false": False}
EXACT_CHECKS = frozenset({"check.expect_eq", "check.expect_eq_const"})
CLOSE_CHECKS = frozenset({"check.expect_almost_eq", "check.expect_almost_eq_const"})
DEFAULT_ATOL = 1e-4
