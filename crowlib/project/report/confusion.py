"""The pairs of classes that were hardest to tell apart."""

from crowlib.methods.learning.pairs import mingled_pairs
from crowlib.project.report.findings import Findings
from crowlib.project.report.gallery import Card

MAX_PAIRS = 12
MAX_ROWS = 40_000


def confused_pairs(found: Findings, cards: list[Card]) -> list[tuple[Card, Card]]:
    """List the cards of such pairs, the most alike first."""
    sample = slice(None, None, len(found.fit.labels) // MAX_ROWS + 1)
    points = found.fit.classifier.embed(found.target.features[sample])
    card_of = {card.code: card for card in cards}
    pairs = mingled_pairs(points, found.fit.labels[sample])
    shown = [(card_of[a], card_of[b]) for a, b in pairs if {a, b} <= card_of.keys()]
    return shown[:MAX_PAIRS]
