"""Contracts, plans, the compiler and the guard."""
