"""The HTML report of ``crow discover``."""
