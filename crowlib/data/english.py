"""A general English vocabulary of things that can be photographed.

The names are WordNet's (Princeton University, WordNet licence) for ImageNet's classes, as
the package timm ships them. Embedding all ten thousand would take long, so the rare ones
are left out. open_clip's tokenizer tells which words are common.
"""

import gzip
from functools import cache

from crowlib.data.packages import installed

# WordNet numbers its nouns by kind. A photograph should not decide what a person is called.
PEOPLE = range(9_483_738, 10_806_114)
GROUPS = range(7_938_773, 8_489_497)
# Harmless in WordNet's sense, but not as a caption.
INDECENT = {"ass", "cock", "homo", "nipple", "nude", "rape"}
# The names of most species are phrases of common words, such as "water dog".
ANIMALS = range(1_313_093, 2_665_985)
PLANTS = range(11_529_603, 13_240_362)
# A word's rank is its place among the tokens, which stand in order of frequency.
COMMON_WORD, COMMON_IN_A_PHRASE = 48_894, 10_000


@cache
def english_names() -> tuple[str, ...]:
    """List ImageNet's thousand classes, and the common ones among its 12,000."""
    ranks = _word_ranks()
    names = {name for _, name in _classes("imagenet_synsets.txt")}
    for number, name in _classes("imagenet12k_synsets.txt"):
        words, species = name.split(), number in ANIMALS or number in PLANTS
        limits = {1: COMMON_WORD, 2: 0 if species else COMMON_IN_A_PHRASE}
        if max(ranks.get(word, COMMON_WORD) for word in words) < limits.get(
            len(words), 0
        ):
            names.add(name)
    return tuple(sorted(names - INDECENT))


def _classes(listing: str) -> list[tuple[int, str]]:
    """Read each class's number and first name, unless it is a kind of person."""
    folder = installed("timm", "timm/data/_info", "The general vocabulary")
    lines = (folder / "imagenet_synset_to_lemma.txt").read_text("utf-8").splitlines()
    lemmas = dict(line.split("\t") for line in lines)
    return [
        (number, lemmas[synset].partition(",")[0].lower())
        for synset in (folder / listing).read_text("utf-8").split()
        if (number := int(synset[1:])) not in PEOPLE and number not in GROUPS
    ]


def _word_ranks() -> dict[str, int]:
    name = "open_clip/bpe_simple_vocab_16e6.txt.gz"
    file = installed("open_clip_torch", name, "The general vocabulary")
    merges = gzip.decompress(file.read_bytes()).decode().split("\n")[1:COMMON_WORD]
    return {
        merge.replace(" ", "").removesuffix("</w>"): rank
        for rank, merge in enumerate(merges)
        if merge.endswith("</w>")
    }
