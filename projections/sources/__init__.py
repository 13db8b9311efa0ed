"""Sources, and which version of each contract is approved."""
