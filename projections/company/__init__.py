"""The tenants, and the settings of each."""
