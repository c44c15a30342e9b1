"""Every route. The gateway tries them in order, so the busiest come first."""

from polytaste.api.routes import data, health, jobs, lists, models, rerank, upload

ROUTES = [route for module in (lists, rerank, data, jobs, models, upload, health) for route in module.routes]
