"""Facts about regions: where they are, which locals they may release, and whether they rewind."""
