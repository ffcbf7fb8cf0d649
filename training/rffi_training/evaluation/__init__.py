"""Judging a bundle on labelled bursts: the trial, its figures, the promotion gate and the report."""
