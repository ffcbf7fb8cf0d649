"""The two papers' networks, at any width and depth."""
