"""The workspaces, and the sources that each gathers."""
