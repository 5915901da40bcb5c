"""The rewrites, one a file. Each turns facts into a plan of edits and decisions."""
