"""Scripts that check and rebuild parts of the project."""
