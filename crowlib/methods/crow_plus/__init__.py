"""The steps of crow-plus, which docs/methods/crow-plus.md explains."""
