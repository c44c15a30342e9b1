"""Choosing a recommender, its calibration and the served defaults on the user's own held-out events."""
