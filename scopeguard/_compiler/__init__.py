"""Source in; decisions, diagnostics and generated code out. `pipeline` is the way in."""
