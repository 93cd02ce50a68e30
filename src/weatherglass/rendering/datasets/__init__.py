"""Whole data sets, in the layouts of the two papers."""
