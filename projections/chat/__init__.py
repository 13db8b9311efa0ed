"""Conversations, turns and votes."""
