"""Text, positions and the parsed tree."""
