"""The steps of crow-plus, as functions of arrays; docs/crow-plus.md explains them."""
