"""The command line, and `make demo`."""

from arcvae.cli.commands import app, main

__all__ = ["app", "main"]
