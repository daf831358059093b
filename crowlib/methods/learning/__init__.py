"""Learn from a person's answers, and choose what to ask next."""
