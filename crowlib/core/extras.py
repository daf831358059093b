"""Name the optional part of the installation that a job needs, before the job starts."""

from importlib.util import find_spec
from typing import Literal

from crowlib.core.errors import CrowError

Extra = Literal["images", "workflow"]

# The modules that each extra of pyproject.toml adds, as far as crow needs them.
MODULES: dict[Extra, tuple[str, ...]] = {
    "images": (
        "torch",
        "torchvision",
        "timm",
        "open_clip",
        "huggingface_hub",
        "safetensors",
        "tokenizers",
        "regex",
        "onnxruntime",
        "onnxscript",
        "resvg_py",
    ),
    "workflow": ("snakemake", "matplotlib", "requests"),
}


def has_extra(extra: Extra) -> bool:
    return all(map(find_spec, MODULES[extra]))


def require_extra(extra: Extra, purpose: str) -> None:
    """``purpose`` starts the message, as in "encoding images"."""
    if not has_extra(extra):
        raise missing_extra(extra, purpose)


def missing_extra(extra: Extra, purpose: str) -> CrowError:
    return CrowError(
        f"{purpose} needs crow's extra '{extra}', which is not installed. Add it with: "
        f'pip install "crowlib[{extra}]"'
    )
