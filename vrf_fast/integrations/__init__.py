"""Adapters for other libraries' detections."""
