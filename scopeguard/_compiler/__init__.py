"""Source in; decisions, diagnostics and generated code out. `session` is the way in."""
