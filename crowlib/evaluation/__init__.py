"""Scores, tables and figures: the only code that is given target labels."""
