"""Training jobs: asking for one, building its version, and the worker that runs them."""
