"""Work that runs apart from any request."""
