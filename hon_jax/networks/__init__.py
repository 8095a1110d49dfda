"""A file a family of networks."""
