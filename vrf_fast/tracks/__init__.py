"""Tracked boxes and their relations, and a video as one model sees it."""
