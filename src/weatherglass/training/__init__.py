"""Recipes, training data, one loop for every task, and export. Needs the `train` extra."""
