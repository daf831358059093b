"""K-means, nearest-neighbour graphs and Leiden clustering."""
