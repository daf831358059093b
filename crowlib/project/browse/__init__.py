"""Look at a project without changing it: classes, questions, look-alikes and pictures."""
