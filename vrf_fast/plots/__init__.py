"""Figures, and forecasts drawn on video."""
