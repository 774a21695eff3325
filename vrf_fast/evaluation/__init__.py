"""Scores forecasts against annotations."""
