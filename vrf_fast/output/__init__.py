"""Writes forecasts. Each value is formatted once, however many rows repeat it."""
