"""The latest score of each model on each source."""
