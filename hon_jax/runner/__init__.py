"""From a config to stored results."""
