"""Read a configuration file's YAML or JSON, without losing or changing what was typed.

The usual readers keep only the last of two equal keys, and turn the domain ``010`` into 8
and ``1.10`` into 1.1.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from crowlib.core import limits
from crowlib.core.errors import CrowError
from crowlib.data.textfiles import read_text

# Keys under which every value is a name or a path, and so is taken as it was typed.
TEXT_KEYS = frozenset(
    """name benchmark root features data_dir weights backbone_name domains pairs
    class_order splits only experiment display_names gpu_partition""".split()
)
OCTAL_OR_TIME = re.compile(r"[-+]?(0[0-9_]+|[0-9_]+(:[0-9]+)+)")
MERGE_TAG = "tag:yaml.org,2002:merge"


@dataclass(frozen=True)
class _Unquoted:
    """A number, date, boolean or null, with the text that it was read from."""

    text: str
    value: Any


# Not ruamel.yaml's base loader: it leaves null as text, merges no << and limits no alias.
class _Loader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        limits.CONFIG_BYTES.check(_full_size(node), "with its aliases written out, it")
        return super().construct_document(node)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            value = super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError) as error:  # As for 2024-13-01.
            kind = node.tag.rpartition(":")[2]
            problem = (
                f"{node.value} needs quotes around it, or is read as a faulty {kind}"
            )
            raise yaml.MarkedYAMLError(None, None, problem, node.start_mark) from error
        if isinstance(value, int | float | date | None):
            return _Unquoted(node.value, value)
        return value

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != MERGE_TAG:
                if key.value in lines:
                    problem = f"{_repeated(key.value)} (see line {lines[key.value]})"
                    raise yaml.MarkedYAMLError(None, None, problem, key.start_mark)
                lines[key.value] = key.start_mark.line + 1
        return node


def _full_size(document: yaml.Node) -> int:
    """Count a document's characters, and an alias as all that it stands for."""

    @cache
    def size(node: yaml.Node) -> int:
        if isinstance(node, yaml.ScalarNode):
            return 1 + len(node.value)
        is_mapping = isinstance(node, yaml.MappingNode)
        return 1 + sum(map(size, chain(*node.value) if is_mapping else node.value))

    return size(document)


def read_config_file(path: Path) -> dict[str, Any]:
    """Return a file's settings, or say what is wrong with it and on which line."""
    text = read_text(path, limits.CONFIG_BYTES, long_lines=True)
    text = re.sub("\r\n?", "\n", text)
    try:
        values = _resolved(_parse(text), as_text=False)
    except CrowError as error:
        raise CrowError(f"{path}: {error}") from None
    except yaml.MarkedYAMLError as error:
        raise CrowError(f"{path}, {_explain(error, text)}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise CrowError(f"{path}, line {line}: remove the control character") from None
    except RecursionError:
        raise CrowError(
            f"{path}: it nests without end, as when an alias is in its own block"
        ) from None
    if not isinstance(values, dict):
        raise CrowError(f"{path} must hold settings, as lines of 'key: value'")
    return values


def require_typed_names(value: Any, where: str = "", as_text: bool = False) -> None:
    """Refuse a name that another reader has made a number, a date or a boolean."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            require_typed_names(key, where, as_text)
            if key not in ("options", "sizes"):
                place = f"{where}.{key}".removeprefix(".")
                require_typed_names(item, place, as_text or key in TEXT_KEYS)
    elif isinstance(value, list | tuple):
        for item in value:
            require_typed_names(item, where, as_text)
    elif as_text and isinstance(value, int | float | date):
        raise CrowError(
            f"configuration: a name in {where} was read as {value}, which may not be "
            "what was typed. Put quotes around it, or give the file to crow run, which "
            "reads names as text"
        )


def _parse(text: str) -> Any:
    """JSON comes first, as in Snakemake: YAML refuses its tabs and some of its escapes."""
    try:
        return json.loads(
            text,
            object_pairs_hook=_json_object,
            parse_float=lambda number: _Unquoted(number, float(number)),
        )
    except json.JSONDecodeError:
        return yaml.load(text, _Loader)


def _json_object(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values:
            raise CrowError(_repeated(key))
        values[key] = value
    return values


def _repeated(key: str) -> str:
    return f"the key {key!r} is repeated, which would drop the first; join the two"


def _resolved(value: Any, *, as_text: bool, optional: bool = True) -> Any:
    """Settle each unquoted value. Only an ``optional`` one can be null among text."""
    if isinstance(value, dict):
        return {
            _resolved(key, as_text=as_text, optional=False): (
                _typed(item)
                if key == "options"
                else _resolved(item, as_text=as_text or key in TEXT_KEYS)
            )
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_resolved(item, as_text=as_text, optional=False) for item in value]
    if not isinstance(value, _Unquoted):
        return value
    if value.value is None and (optional or not value.text):
        return None
    return value.text if as_text or OCTAL_OR_TIME.fullmatch(value.text) else value.value


def _typed(value: Any) -> Any:
    """A method's options have their own meanings, whatever they are called."""
    if isinstance(value, dict):
        return {_typed(key): _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    return _resolved(value, as_text=False)


def _explain(error: yaml.MarkedYAMLError, text: str) -> str:
    mark, start = error.problem_mark, error.context_mark
    assert mark
    problem = str(error.problem)
    if "'\\t'" in problem:
        problem = "YAML allows no tab here; use spaces"
    elif "escape" in problem:
        problem += "; write a path with backslashes in 'single quotes'"
    elif problem.startswith("mapping values are not allowed"):
        problem += "; check the indentation, or put quotes around a value with ': '"
    elif error.context and start:
        problem += f", {error.context} that starts on line {start.line + 1}"
    line = text.split("\n")[mark.line : mark.line + 1]
    shown = f"\n  {line[0].rstrip()[:200]}" if line and line[0].strip() else ""
    return f"line {mark.line + 1}: {problem}{shown}"
