"""Each tenant's settings."""
