"""Lists that start from items and not from a person: similar items, and what is bought together."""
