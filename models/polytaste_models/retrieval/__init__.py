"""The second stage: from a history to a few hundred candidates."""
