"""The user's job: ``crow discover``, ``crow predict`` and ``crow export``."""
