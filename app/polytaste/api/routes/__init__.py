"""Every router. The gateway tries their routes in order, so the busiest come first."""

from polytaste.api.routes import data, events, health, jobs, lists, models, rerank, scenarios, upload, users

ROUTERS = [
    module.router for module in (lists, rerank, events, data, users, jobs, models, scenarios, upload, health)
]
