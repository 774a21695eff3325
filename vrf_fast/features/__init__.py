"""From video to visual features. Needs the `video` extra."""
