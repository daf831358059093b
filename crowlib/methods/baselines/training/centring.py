"""Centre each domain's cached features, so that one recipe suits any backbone.

Most baselines were made for a ResNet, whose batch normalisation centres what it is given.
Their temperatures and margins need that. Under CLIP all images share one direction, and
the gap between two domains can exceed the spread of the classes.
"""

from dataclasses import replace

from crowlib.core.arrays import unit_rows
from crowlib.methods.base import Domain


def centred(domain: Domain) -> Domain:
    """Subtract the domain's mean from its rows, and each view's from the view's."""
    features = unit_rows(domain.features - domain.features.mean(axis=0))
    views = {name: centred(view) for name, view in domain.views.items()}
    return replace(domain, features=features, views=views)
