"""The installation's own PostgreSQL: the log, the vault and the writer."""
