"""The options of each command and of each baseline, read from the code."""

import argparse
import json
from collections.abc import Mapping
from typing import Any, Self

import markup

from crowlib.cli import COMMANDS
from crowlib.methods.registry import METHODS, method_class, method_traits


class Recorder(argparse.ArgumentParser):
    """A parser that keeps a list of its arguments."""

    def __init__(self, **settings: Any) -> None:
        self.arguments: list[argparse.Action] = []
        super().__init__(**settings, add_help=False)

    def add_argument(self, *names: Any, **settings: Any) -> argparse.Action:
        self.arguments.append(super().add_argument(*names, **settings))
        return self.arguments[-1]

    def add_mutually_exclusive_group(self, **_: Any) -> Self:  # type: ignore[override]
        return self


def command(name: str) -> None:
    """Print a subcommand's usage, description and arguments, as its ``--help`` has them."""
    commands: Any = argparse.ArgumentParser().add_subparsers(parser_class=Recorder)
    for module in COMMANDS:
        module.register(commands)
    parser = commands.choices[name]
    needed = [_typed(argument) for argument in parser.arguments if argument.required]
    options = ["[options]"] * (len(needed) < len(parser.arguments))
    markup.code("text", [parser.usage or " ".join(["crow", name, *needed, *options])])
    print(parser.description, end="\n\n")
    rows = ([f"`{_typed(a)}`", _sentence(a.help)] for a in parser.arguments)
    markup.table(["Argument", "Meaning"], rows)


def _typed(argument: argparse.Action) -> str:
    value = argument.metavar or "|".join(argument.choices or [])
    value = f"[{value}]" if argument.nargs == "?" else value
    more = "..." * (argument.nargs == "+")
    return f"{', '.join(argument.option_strings)} {value}{more}".strip()


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:].removesuffix(".") + "."


def method_options() -> None:
    """Print each method's options with their defaults."""
    shared = "steps", "batch_size", "head_lr", "adapter_lr", "weight_decay"
    rows = []
    for name in METHODS:
        if defaults := method_class(name).Options().model_dump(mode="json"):
            cells = [str(defaults.pop(key, "")) for key in shared]
            rows.append([f"`{name}`", *cells, _as_yaml(defaults)])
    markup.table(["Method", *(f"`{key}`" for key in shared), "Other options"], rows)


def benchmark_options() -> None:
    """Print the defaults that differ on a benchmark."""
    rows = (
        [f"`{name}`", f"`{benchmark}`", _as_yaml(options)]
        for name in METHODS
        for benchmark, options in method_traits(name).benchmark_options.items()
    )
    markup.table(["Method", "Benchmark", "Options"], rows)


def _as_yaml(options: Mapping[str, Any]) -> str:
    return ", ".join(f"`{key}: {json.dumps(value)}`" for key, value in options.items())
