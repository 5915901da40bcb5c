"""Ratios against a peer in the same run. Each `bench_TOPIC` module has a `measure()`."""
