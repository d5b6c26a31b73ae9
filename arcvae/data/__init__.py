"""Sentences, their files, and batches of them. Nothing here knows of models."""
