"""Tables, queries and model files."""
