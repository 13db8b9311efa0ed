"""How much each tenant asked, by day."""
