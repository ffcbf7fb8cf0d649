"""Templates, scores and thresholds: fingerprints in, decisions out."""
