"""The networks: inputs, encoder, scorers, tagger and word decoder."""
