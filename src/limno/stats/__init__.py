"""Statistics that the methods share. Nothing here knows of lakes."""
