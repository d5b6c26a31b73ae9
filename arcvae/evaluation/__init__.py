"""Scores and statistics. Nothing here loads torch."""
