"""Groups, grants and people's attributes."""
