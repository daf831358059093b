"""Each kind of step: from a state and a person's request to a change, or to an error."""
