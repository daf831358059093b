"""Print Markdown, which cog puts into a page of the manual."""

from collections.abc import Iterable


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    header = list(header)
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(cell.replace("|", r"\|") for cell in cells), "|")
    print()


def code(language: str, lines: Iterable[str]) -> None:
    print(f"```{language}", *lines, "```\n", sep="\n")
