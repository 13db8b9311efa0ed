"""The read models. Each folder holds one: its tables, its handlers and its queries."""
