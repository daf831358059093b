"""Find classes: in a first run, in a rerun, and in a later batch."""
