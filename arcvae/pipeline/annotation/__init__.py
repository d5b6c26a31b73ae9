"""A round of annotation: picking sentences, correcting them, and finding slips."""
