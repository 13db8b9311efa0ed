"""Conversations, turns and answers."""
