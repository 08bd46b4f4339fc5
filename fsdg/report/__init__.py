"""Tables and plots. Import the module that you need: the package itself loads nothing."""
