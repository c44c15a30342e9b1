"""Importing, training jobs and serving."""
