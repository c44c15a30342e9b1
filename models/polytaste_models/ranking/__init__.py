"""The third stage: from candidates and their named features to the chance that each is taken."""
