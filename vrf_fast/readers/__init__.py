"""One reader a format. Each gives `Tracks`."""
