"""Simulated fleets, days, channels and receivers."""
