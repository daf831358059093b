"""The researcher's job: the configuration, its data sets and the workflow's stages."""
