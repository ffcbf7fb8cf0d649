"""The operator's console: static files that use the public API."""
