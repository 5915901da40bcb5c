"""The parts of `scopeguard check`."""
