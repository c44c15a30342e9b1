"""A training run, and the choice of a recommender, ranker and defaults on held-out events."""
