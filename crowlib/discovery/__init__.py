"""The work behind ``crow discover``, ``crow predict`` and ``crow export``."""
