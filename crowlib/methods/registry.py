"""Methods by name. Traits stand here so that planning never imports torch."""

import sys
from pathlib import Path
from pkgutil import resolve_name

from crowlib.errors import CrowError, unknown
from crowlib.methods.base import Method, Traits

METHODS: dict[str, tuple[str, Traits]] = {
    "crow": (
        "crow:Crow",
        Traits(uses=("logit_scale", "clustering", "matching", "finetune")),
    ),
    "crow-plus": ("crow_plus:CrowPlus", Traits()),
}


def method_class(name: str) -> type[Method]:
    """Import a registered method, or a researcher's own, given as ``module:Class``."""
    if name in METHODS:
        return resolve_name(f"crowlib.methods.{METHODS[name][0]}")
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
    """A registered method's traits, or the ``traits`` attribute of an outside one."""
    if name in METHODS:
        return METHODS[name][1]
    return getattr(method_class(name), "traits", Traits())
