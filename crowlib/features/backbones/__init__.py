"""Pretrained networks, each split into a frozen prefix and a trainable tail.

`registry` and `weights` are free of torch. Each family's module has ``load(spec)``.
"""
