"""A file a training method."""
