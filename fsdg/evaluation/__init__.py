"""Scoring a model on fixed episodes, and the statistics of the result."""

REVISION = 1  # raise it when scoring or a borrowed head changes, so that stored scores are not reused
