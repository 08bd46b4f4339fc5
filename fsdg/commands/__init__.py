"""The subcommands of `fsdg`."""
