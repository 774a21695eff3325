"""From annotated tracks to vocabularies, splits and examples."""
