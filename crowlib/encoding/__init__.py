"""From image files to cached features and tokens."""
