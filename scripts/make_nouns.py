"""Write the English nouns that crow ships, and their SigLIP embeddings.

    python scripts/make_nouns.py

The nouns are WordNet's names for ImageNet's thousand classes, and the common ones among
its 12,000. CLIP's tokenizer tells which words are common.
"""

import numpy as np
from open_clip.tokenizer import SimpleTokenizer
from timm.data import ImageNetInfo
from tqdm import tqdm

from crowlib.core.vocabulary import GENERIC, in_words
from crowlib.features import nouns
from crowlib.features.backbones.registry import backbone_spec
from crowlib.features.text import TextEncoder

# WordNet numbers its nouns by kind. A photograph should not decide what a person is called.
PEOPLE = range(9_483_738, 10_806_114)
GROUPS = range(7_938_773, 8_489_497)
# Harmless in WordNet's sense, but not as a caption.
INDECENT = {"ass", "cock", "homo", "nipple", "nude", "rape"}
# The names of most species are phrases of common words, such as "water dog".
ANIMALS = range(1_313_093, 2_665_985)
PLANTS = range(11_529_603, 13_240_362)
# A word's rank is its place among the tokens, which stand in order of frequency.
SINGLE_BYTES, COMMON_WORD, COMMON_IN_A_PHRASE = 512, 48_893, 10_000


def classes(subset: str) -> list[tuple[int, str]]:
    """List each class's number and first name, unless it is a kind of person."""
    info = ImageNetInfo(subset)
    return [
        (number, info.label_name_to_description(synset).lower())
        for synset in info.label_names()
        if (number := int(synset[1:])) not in PEOPLE and number not in GROUPS
    ]


def choose_nouns() -> list[str]:
    tokens = SimpleTokenizer().encoder
    names = {name.partition(",")[0] for _, name in classes("imagenet-1k")}
    for number, name in classes("imagenet-12k"):
        words = (name := name.partition(",")[0]).split()
        ranks = [tokens.get(f"{word}</w>", 0) - SINGLE_BYTES for word in words]
        species = number in ANIMALS or number in PLANTS
        limits = {1: COMMON_WORD, 2: 0 if species else COMMON_IN_A_PHRASE}
        if min(ranks) >= 0 and max(ranks) < limits.get(len(words), 0):
            names.add(name)
    return sorted(names - INDECENT)


def main() -> None:
    names = choose_nouns()
    nouns.NAMES.write_text("".join(f"{name}\n" for name in names), "utf-8")
    encoder = TextEncoder(backbone_spec(nouns.BACKBONE), "cpu")
    rows = np.concatenate([*tqdm(encoder.names([*map(in_words, names), GENERIC]))])
    np.save(nouns.EMBEDDINGS, rows.astype(np.float16))


if __name__ == "__main__":
    main()
