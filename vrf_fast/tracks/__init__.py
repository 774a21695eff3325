"""Tracked boxes and their relations, and the readers of their files."""
