"""Fourteen days of a simulated fleet of meters, through the real service."""
