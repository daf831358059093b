"""What is done to a text's letters before a tokenizer sees them."""

import html
import unicodedata

import ftfy
import regex

# English vocabularies have 30,000 to 50,000 tokens, and multilingual ones 250,000 or more.
MULTILINGUAL_TOKENS = 100_000
# A Greek letter by itself is a symbol of English text too, as in "β-carotene".
OTHER_SCRIPT = regex.compile(
    r"[^\P{Letter}\p{Latin}\p{Greek}\p{Common}]|\p{Greek}{2}|[^\P{Digit}0-9]"
)
# Punctuation, signs of mathematics and money, and what cannot be seen.
SIGNS = regex.compile(r"[\p{P}\p{Sm}\p{Sc}\p{Sk}\p{Cf}\p{Variation_Selector}]")
LATIN_WORD = regex.compile(r"\p{Latin}+")


def repaired(text: str) -> str:
    """Straighten quotes, and undo mojibake and HTML's escapes, as open_clip does."""
    return html.unescape(html.unescape(ftfy.fix_text(text)))


def has_other_script(text: str) -> bool:
    """Tell whether a text has words that are not in Latin letters."""
    return bool(OTHER_SCRIPT.search(unicodedata.normalize("NFKC", repaired(text))))


def meaningful(text: str) -> str:
    """Leave out what a tokenizer may lack without harm.

    SigLIP's has no ``¿`` and no ``ñ``, but the model learned ``jalapeño`` with that gap.
    """

    def plain(word: "regex.Match[str]") -> str:
        return word[0].encode("ascii", "ignore").decode() or word[0]

    return LATIN_WORD.sub(plain, SIGNS.sub(" ", repaired(text)))
