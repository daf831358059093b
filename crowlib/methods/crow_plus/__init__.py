"""The steps of crow-plus, as functions of arrays; docs/methods/crow-plus.md explains them."""
