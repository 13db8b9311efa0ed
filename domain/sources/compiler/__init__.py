"""From a typed plan to SQL."""
