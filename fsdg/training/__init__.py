"""One training loop, and the schemes that supply its step."""
