"""What a user takes away from a project: scores, counts and a model to ship."""
