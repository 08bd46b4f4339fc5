"""The comparison methods on one episode, equation by equation, from a model's weights by name."""
