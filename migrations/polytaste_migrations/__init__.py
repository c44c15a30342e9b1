"""Alembic migrations of the Polytaste store."""
