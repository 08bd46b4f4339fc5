"""Scoring a model on fixed episodes, and the statistics of the result."""
