"""The constants of crow-plus. They are not settings: only the ablation varies them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    centring: float = 1.0
    source_scatter: float = 1.0
    target_scatter: float = 1.0
    ridge: float = 1 / 128
    offset: float = 1.0
    reach: float = 2.0
    smoothing: int = 2
    fragments: int = 4
    least: int = 64
    power: float = 1.0
    agreement: float = 0.2
    conflict: float = 0.5
    twins: float = 0.62
    presence: float = 0.42
    adoption: float = 0.65
    floor: float = 0.4
    source_weight: float = 1.0
    absent: bool = True
