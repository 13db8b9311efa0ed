"""HTTP: the API, streams and pages."""
