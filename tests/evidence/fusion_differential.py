"""The differential test of fusion, at length. Its arguments are how many seeds, and the first."""

import sys

import numpy as np

from tests.fusion.differential import compare_random_functions


def main(seeds=100, first=1000):
    failures = 0
    for jit in (False, True):
        calls = fused = differences = 0
        for seed in range(first, first + seeds):
            tally = compare_random_functions(seed, functions=25, calls_each=12, jit=jit)
            calls, fused = calls + tally.calls, fused + tally.fused
            differences += len(tally.differences)
            for difference in tally.differences:
                print(f"seed {seed}: {difference}", flush=True)
        print(
            f"NumPy {np.__version__}, JIT {'on' if jit else 'off'}: "
            f"{calls:,} calls, {fused:,} fused, {differences} differ",
            flush=True,
        )
        failures += differences or fused < calls / 4
        first += seeds
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
