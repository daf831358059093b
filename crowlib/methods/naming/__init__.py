"""With a backbone that reads text: names for classes, and classes from names."""
