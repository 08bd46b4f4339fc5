"""A run's configuration, its store, and the study that ties them together. Only `study` needs torch."""
