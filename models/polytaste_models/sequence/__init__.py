"""The sources that know the order of events, and what they tell the ranker of each candidate."""
