"""Clustering of the target, and the number of its classes."""
