"""Changing a contract by hand."""
