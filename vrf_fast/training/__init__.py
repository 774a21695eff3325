"""Fits a model to annotated tracks. Needs the `train` extra."""
