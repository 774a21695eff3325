"""The `vrf` command: one file a subcommand."""
