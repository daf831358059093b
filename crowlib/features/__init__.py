"""From image files to cached features and tokens, through a pretrained backbone."""
