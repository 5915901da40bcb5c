"""Prints generated code, and leads from it back to the user's lines."""
