"""Evidence over time: what many packets say about a device or a receiver, where one says little."""
