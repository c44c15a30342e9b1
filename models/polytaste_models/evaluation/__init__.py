"""Splits, metrics, significance tests and experiments."""
