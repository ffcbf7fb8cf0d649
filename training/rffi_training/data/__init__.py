"""Labelled bursts: reading them, caching their features, and splitting them."""
