"""HTTP plumbing: connections, keys, bodies and errors."""
