"""What a project keeps on the disk: its tables, their history, and ``predictions.csv``."""
