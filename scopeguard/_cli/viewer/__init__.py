"""Shows source beside generated code. `comparison` is the model; `terminal` and `page` draw it."""
