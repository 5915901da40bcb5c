"""The parts of `bench_fusion`."""
