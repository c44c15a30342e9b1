"""Events: what they mean, the snapshot that is trained on, and each user's history."""
