"""The parts of bench_regions.py."""
