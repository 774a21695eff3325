"""From annotated tracks to the paper's datasets, vocabularies, splits and targets."""
