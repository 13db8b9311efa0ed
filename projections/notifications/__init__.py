"""What each person was told, and which mail is still to be sent."""
