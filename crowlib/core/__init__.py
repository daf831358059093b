"""Small helpers that every other package uses."""
