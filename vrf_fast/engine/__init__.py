"""Loads models and runs them on the C++ core or a GPU."""
