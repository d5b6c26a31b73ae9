"""What `train` and `load` return: the parser, its parses, their confidence, and its files."""
