"""The operations, their catalog, and the unit of work."""
