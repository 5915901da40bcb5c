"""One family of diagnostics a file or folder."""
