"""Everything that touches a database, a model or a file."""
