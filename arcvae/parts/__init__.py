"""Optional modules that are handed to the core: taggers, other encoders and scorers, and the rules."""
