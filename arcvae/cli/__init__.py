"""The command line, and the scripts behind `make demo` and the English model."""

from arcvae.cli.commands import main

__all__ = ["main"]
