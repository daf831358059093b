"""Folders, lists and arrays become the images and the examples of a project."""
