"""What it takes to stay responsive, and connected to the primary, when PostgreSQL or its clients fail."""
