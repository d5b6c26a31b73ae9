"""Lemmas, features and XPOS."""
