"""The public names of `arcvae.views` that the pipeline provides."""

from arcvae.pipeline.annotation.view import annotate as annotate
