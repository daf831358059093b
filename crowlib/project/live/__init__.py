"""A project as a person works on it: every call answers at once, and learning follows."""
