"""The HTTP service and its gallery database."""
