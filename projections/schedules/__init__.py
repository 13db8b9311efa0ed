"""The scheduled questions that have not ended."""
