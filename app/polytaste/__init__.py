"""Polytaste: a recommendation service that serves every one of a user's tastes."""
