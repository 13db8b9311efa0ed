"""The turn: its loop, tools, specialists and effects."""
