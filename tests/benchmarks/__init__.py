"""`make bench`. docs/speed.md explains the method."""
