"""Methods by name. Traits stand here so that planning never imports torch."""

import sys
from pathlib import Path
from pkgutil import resolve_name

from crowlib.core.errors import CrowError, unknown
from crowlib.core.extras import require_extra
from crowlib.methods.base import Method, Traits
from crowlib.methods.baselines.benchmark_options import DCC, GLC, SAN, STUN, UNIOT

TRAINED = ("clustering", "finetune")
TWO_VIEWS = ("weak", "weak2")
# Table 8 of Wen & Brbic (2024).
TUNED_ENTROPY = {"office31": 0.3, "officehome": 0.5, "visda": 0.3, "domainnet": 0.7}

METHODS: dict[str, tuple[str, Traits]] = {
    "crow": (
        "crow.method:Crow",
        Traits(uses=("logit_scale", "clustering", "matching", "finetune")),
    ),
    "crow-plus": ("crow_plus.method:CrowPlus", Traits(revision=3)),
    "simple": (
        "baselines.simple:Simple",
        Traits(("logit_scale", *TRAINED), tuned=TUNED_ENTROPY),
    ),
    "kmeans": (
        "baselines.kmeans:KMeans",
        Traits(
            ("clustering",),
            names_classes=False,
            note="clusters are assigned to classes with target labels",
        ),
    ),
    "zero-shot": (
        "baselines.zero_shot:ZeroShot",
        Traits(needs_names=True, note="given the names of the unseen classes"),
    ),
    "gcd": ("baselines.gcd:Gcd", Traits(TRAINED, TWO_VIEWS, TWO_VIEWS)),
    "simgcd": ("baselines.simgcd:Simgcd", Traits(("finetune",), TWO_VIEWS, TWO_VIEWS)),
    "orca": ("baselines.orca:Orca", Traits(("finetune",), TWO_VIEWS, TWO_VIEWS)),
    "dcc": ("baselines.dcc:Dcc", Traits(TRAINED, benchmark_options=DCC)),
    "dance": ("baselines.dance:Dance", Traits(TRAINED, tuned=TUNED_ENTROPY)),
    "ovanet": ("baselines.ovanet:Ovanet", Traits(TRAINED, tuned={"visda": 1.5})),
    "uniot": ("baselines.uniot:Uniot", Traits(TRAINED, benchmark_options=UNIOT)),
    "ncdda": (
        "baselines.ncdda:Ncdda",
        Traits(TRAINED, note="approximation: the losses are reconstructed"),
    ),
    "san": (
        "baselines.san:San",
        Traits(
            TRAINED,
            target_views=TWO_VIEWS,
            note="approximation: the kernel's scale is reconstructed",
            benchmark_options=SAN,
        ),
    ),
    "glc": ("baselines.glc:Glc", Traits(TRAINED, benchmark_options=GLC)),
    "stun": (
        "baselines.stun:Stun",
        Traits(TRAINED, target_views=("weak", "strong"), benchmark_options=STUN),
    ),
}


def method_class(name: str) -> type[Method]:
    """Import a registered method, or a researcher's own, given as ``module:Class``."""
    if name in METHODS:
        try:
            return resolve_name(f"crowlib.methods.{METHODS[name][0]}")
        except ModuleNotFoundError:
            require_extra("images", f"the method {name}, which trains with torch,")
            raise
    if ":" not in name:
        raise unknown("method", name, METHODS)
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise CrowError(f"cannot import method {name!r}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, Method)):
        raise CrowError(f"method {name!r} must be a subclass of crowlib.methods.Method")
    return found


def method_traits(name: str) -> Traits:
    """Look up a registered method's traits, or a user's method's ``traits``."""
    if name in METHODS:
        return METHODS[name][1]
    return getattr(method_class(name), "traits", Traits())
