"""The language server. Only `scopeguard server` imports it, since it needs pygls."""
