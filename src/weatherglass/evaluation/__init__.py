"""Scores, label tables and plots. Needs the `eval` extra."""
