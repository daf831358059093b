"""Make the checkout importable on a GPU image that has only the usual ML packages.

Such images tend to lack pydantic, which checks settings, and pillow-heif, which reads
HEIC files. The GPU benchmark needs neither job, so each gets a stand-in if it is absent.
"""

import sys
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any


class UncheckedModel:
    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return iter(vars(self).items())

    def __repr__(self) -> str:
        return repr(vars(self))

    def model_dump_json(self, **_: Any) -> str:
        return repr(self)


STAND_INS: dict[str, Any] = {
    "pydantic": SimpleNamespace(
        BaseModel=UncheckedModel, ConfigDict=dict, Field=lambda default, **_: default
    ),
    "pillow_heif": SimpleNamespace(register_heif_opener=lambda: None),
}
USERS = ("crowlib.settings", "crowlib.encoding.settings", "crowlib.data.images")

sys.path.append(str(Path(__file__).resolve().parents[1]))
absent = {name: fake for name, fake in STAND_INS.items() if not find_spec(name)}
sys.modules.update(absent)
for module in USERS:
    import_module(module)
for name in absent:  # Other libraries must not take a stand-in for the real thing.
    del sys.modules[name]
