"""From characters to sentences and words. Nothing here knows of files."""
