"""The rffi command and Python client."""
