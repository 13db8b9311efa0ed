"""Servers that start with the first command that needs them and stop with the last."""
