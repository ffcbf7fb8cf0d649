"""The two papers' experiments, and our recipes against theirs."""
