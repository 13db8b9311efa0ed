"""Drivers for the company's databases."""
