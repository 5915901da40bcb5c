"""Runs the differential test of fusion on another build of its extension.

usage: python -m tests.evidence.fusion_sanitized EXTENSION SHARE_OF_LARGE_ARRAYS
Only large arrays are divided among threads.
"""

import importlib.util
import os
import sys


def main(path, large):
    os.environ["SCOPEGUARD_REGIONS"] = "0"  # a sanitizer knows no bounds inside the arena
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    spec = importlib.util.spec_from_file_location("scopeguard._runtime.fusion._native", path)
    extension = sys.modules[spec.name] = importlib.util.module_from_spec(spec)

    from tests.fusion.differential import compare_random_functions

    tally = compare_random_functions(0, functions=40, calls_each=8, jit=False, large=float(large))
    fused, _ = extension.counts()
    print(*tally.differences, f"{path}: {tally.calls} calls, {fused} fused runs", sep="\n")
    return bool(tally.differences) or fused < tally.calls / 4


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
