"""The networks: the encoder, the scorers and the tagger, and the decoders that the methods add."""
