"""The no-raise proof."""
