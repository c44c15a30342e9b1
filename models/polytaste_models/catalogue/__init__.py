"""Items: their ids, categories, words and vectors, and how new ones are placed among the known."""
