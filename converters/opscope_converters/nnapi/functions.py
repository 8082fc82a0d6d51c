"""How the C++ function that holds a case begins."""

import re

FUNCTION_PREFIX = "get_test_model"
FUNCTION = re.compile(r"TestModel\s*+&\s*+(\w++)\s*+\(\s*+\)\s*+\{")
