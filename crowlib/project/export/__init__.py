"""Write a project's labelled images for other tools."""
