"""The speed benchmark: arcvae beside SuPar's biaffine parser."""

from arcvae.experiments.speed.benchmark import measure_speed

__all__ = ["measure_speed"]
