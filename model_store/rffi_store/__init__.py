"""Model bundles, their runtime, and the one pipeline from samples to verdicts."""
