"""The HDF5 files. No code outside this package knows their layout."""
