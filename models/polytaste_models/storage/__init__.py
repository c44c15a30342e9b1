"""A pipeline on disk."""
