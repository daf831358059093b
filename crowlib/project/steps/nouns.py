"""Give a project the English nouns that its discovery did not wait for."""

from dataclasses import replace

from crowlib.core.vocabulary import Vocabulary
from crowlib.project.store.changes import Change
from crowlib.project.store.store import Store


def give_nouns(store: Store, nouns: Vocabulary, identity: str) -> None:
    """``identity`` is of the backbone that read them, which a rerun may have changed."""
    found, backbone = store.state.found, store.state.backbone
    if found.lacks_nouns and backbone and backbone.identity == identity:
        model = replace(found.model, vocabulary=nouns)
        store.amend(Change(), found=replace(found, model=model, lacks_nouns=False))
