"""Pages. Each reads and writes through the catalog."""
