"""A package, so that the browser and the event loop that Playwright runs end with this folder."""
