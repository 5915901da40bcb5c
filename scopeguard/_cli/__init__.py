"""The `scopeguard` command, one file a subcommand."""
