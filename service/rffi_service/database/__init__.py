"""What the service stores, in SQLite or PostgreSQL. Functions take a connection, and the caller commits."""
