"""The script that calls Arm's library, so that a recipe which crashes it ends this process and not opscope."""

import ctypes
import json
import os
import sys


def main(library: str) -> None:
    request = json.load(sys.stdin)
    generate = ctypes.CDLL(library).tgd_generate_data
    generate.argtypes = (ctypes.c_char_p, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_size_t)
    generate.restype = ctypes.c_bool
    recipes = json.dumps(request["data_gen"]).encode()
    with os.fdopen(os.dup(1), "wb") as tensors:
        os.dup2(2, 1)  # what the library prints must not mix with them
        for name, size in request["sizes"].items():
            buffer = ctypes.create_string_buffer(size + 8)  # packed values are written in whole groups
            if not generate(recipes, name.encode(), buffer, size):
                sys.exit(f"it refused the recipe for {name}")
            tensors.write(memoryview(buffer)[:size])


if __name__ == "__main__":
    main(sys.argv[1])
