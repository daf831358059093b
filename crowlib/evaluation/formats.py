"""A table as CSV, Markdown, LaTeX and HTML. Names stay text in each."""

import html
import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from tabulate import tabulate

from crowlib.core.atomic import write_file
from crowlib.data.csvfiles import csv_bytes
from crowlib.evaluation.table import Cell, Column, Table

LINES_PER_PAGE = 40
# pandas' own escaping leaves <, >, |, a leading [ and captions as they are.
LATEX_NAMES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "→": r"$\to$",
}
PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Results</title>
<style>
body { font: 15px/1.4 system-ui, sans-serif; margin: 2em }
p { max-width: 55em } table { border-collapse: collapse }
th, td { padding: .2em .7em; white-space: nowrap; border-bottom: 1px solid #ddd }
</style>
"""


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", _printable(text))


def escape_latex(text: str) -> str:
    """Other scripts need XeLaTeX or LuaLaTeX; pdfLaTeX prints their code points."""

    def spell(character: str) -> str:
        if character in LATEX_NAMES:
            return LATEX_NAMES[character]
        if character.isascii() or _pdflatex_knows(character):
            return character
        return rf"\ifdefined\Umathchar {character}\else(U+{ord(character):04X})\fi{{}}"

    return re.sub(r"-(?=-)", "-{}", "".join(map(spell, _printable(text))))


@dataclass(frozen=True)
class Markup:
    """How a format spells text, the two best figures, a note's mark and a minus."""

    escape: Callable[[str], str]
    best: str
    second: str
    mark: str
    minus: str = "-"


MARKDOWN = Markup(escape_markdown, "**{}**", "_{}_", "<sup>{}</sup>")
LATEX = Markup(escape_latex, r"\textbf{{{}}}", r"\textit{{{}}}", "$^{{{}}}$", "$-$")
HTML = Markup(
    lambda t: html.escape(_printable(t)), "<b>{}</b>", "<i>{}</i>", MARKDOWN.mark
)
TEXT = Markup(lambda text: _printable(text), "{}", "{}", " ({})")


def write_tables(folder: Path, tables: Sequence[Table]) -> None:
    """Three files for each table, and one page with them all."""
    taken: set[str] = set()
    for table in tables:
        stem = file_stem(table.name)
        while stem.casefold() in taken:
            stem += "+"
        taken.add(stem.casefold())
        for path, content in table_files(folder, stem, table).items():
            write_file(path, content)
    write_file(folder / "all.html", (PAGE + "".join(map(_to_html, tables))).encode())


def file_stem(name: str) -> str:
    return re.sub(r"[^\w.+-]", "-", name)


def table_files(folder: Path, stem: str, table: Table) -> dict[Path, bytes]:
    return {
        folder / f"{stem}.csv": _to_csv(table),
        folder / f"{stem}.md": to_markdown(table).encode(),
        folder / f"{stem}.tex": to_latex(table).encode(),
    }


def to_markdown(table: Table) -> str:
    notes = (f"{i}. {escape_markdown(n)}" for i, n in enumerate(_notes(table), 1))
    parts = (
        escape_markdown(_caption(table)),
        _grid(table, MARKDOWN, "pipe"),
        "\n".join(notes),
    )
    return "\n\n".join(filter(None, parts)) + "\n"


def to_text(table: Table) -> str:
    """Align the table for a terminal."""
    notes = (f"({i}) {_printable(note)}" for i, note in enumerate(_notes(table), 1))
    caption = textwrap.fill(_printable(_caption(table)), 88)
    return "\n".join([_grid(table, TEXT, "simple"), "", caption, *notes])


def to_latex(table: Table) -> str:
    """Write a float that is shrunk to the line's width, or a table of several pages."""
    alignment = "l" * len(table.labels) + "r" * len(table.columns)
    titles = [
        *table.labels,
        *(column.short or column.title for column in table.columns),
    ]
    head = [r"\toprule", *_latex_groups(table), _latex_row(map(escape_latex, titles))]
    body = [*map(_latex_row, _body(table, LATEX)), r"\bottomrule"]
    label = (
        file_stem(table.name).encode("ascii", "backslashreplace").replace(b"\\", b"")
    )
    caption = (
        rf"\caption{{{escape_latex(_caption(table))}}}\label{{tab:{label.decode()}}}"
    )
    notes = [
        rf"\par\noindent{{\footnotesize {LATEX.mark.format(i)} {escape_latex(note)}\par}}"
        for i, note in enumerate(_notes(table), 1)
    ]
    if len(table.lines) > LINES_PER_PAGE:
        lines = [
            r"\begingroup\scriptsize\setlength{\tabcolsep}{3pt}",
            rf"\begin{{longtable}}{{{alignment}}}",
            *(caption + r" \\", *head, r"\midrule\endfirsthead"),
            *(*head, r"\midrule\endhead", *body),
            *(r"\end{longtable}\endgroup", *notes),
        ]
    else:
        lines = [
            *(r"\begin{table}[htbp]\centering", caption, r"\smallskip"),
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *(rf"\begin{{tabular}}{{{alignment}}}", *head, r"\midrule", *body),
            *(r"\end{tabular}}\par\smallskip\raggedright", *notes, r"\end{table}"),
        ]
    return "\n".join([r"% Needs \usepackage{booktabs,graphicx,longtable}", *lines, ""])


def _to_html(table: Table) -> str:
    notes = "".join(f"<li>{HTML.escape(note)}</li>" for note in _notes(table))
    return (
        f"<h2>{HTML.escape(table.name)}</h2>\n<p>{HTML.escape(_caption(table))}</p>\n"
        f"{_grid(table, HTML, 'unsafehtml')}\n<ol>{notes}</ol>\n"
    )


def _to_csv(table: Table) -> bytes:
    """Plain numbers, each followed by its deviation or interval if its column has any."""
    header: list[str] = [*table.labels]
    rows: list[list[object]] = [[*line.labels] for line in table.lines]
    for index, column in enumerate(table.columns):
        cells = [line.cells[index] for line in table.lines]
        name = f"{column.group} {column.title}".strip()
        fields = {name: [cell and cell.value for cell in cells]}
        if any(cell and cell.deviation is not None for cell in cells):
            fields[f"{name} std"] = [cell and cell.deviation for cell in cells]
        if any(cell and cell.interval for cell in cells):
            for end, word in enumerate(["low", "high"]):
                fields[f"{name} {word}"] = [
                    cell.interval[end] if cell and cell.interval else None
                    for cell in cells
                ]
        header += fields
        for row, *values in zip(rows, *fields.values(), strict=True):
            row += ["" if value is None else _number(column, value) for value in values]
    for row, line in zip(rows, table.lines, strict=True):
        row.append("; ".join(line.notes))
    return csv_bytes([[*header, "Notes"], *rows])


def _number(column: Column, value: float) -> float:
    """Round a count to a whole, a score to two decimals and a p-value to four figures."""
    if column.digits > 1:
        return float(f"{value:.4g}")
    return round(value, 2) if column.digits else round(value)


def _grid(table: Table, markup: Markup, style: str) -> str:
    titles = (
        f"{table.shown(c.group)} {c.short or c.title}".strip() for c in table.columns
    )
    return tabulate(
        _body(table, markup),
        [markup.escape(title) for title in (*table.labels, *titles)],
        tablefmt=style,
        disable_numparse=True,
        colalign=["left"] * len(table.labels) + ["right"] * len(table.columns),
    )


def _body(table: Table, markup: Markup) -> list[list[str]]:
    numbers = {note: str(i) for i, note in enumerate(_notes(table), 1)}
    emphasis: dict[int | None, str] = {0: markup.best, 1: markup.second}
    body = []
    for line in table.lines:
        row = [markup.escape(table.shown(label)) for label in line.labels]
        if line.notes:
            marks = ",".join(sorted((numbers[note] for note in line.notes), key=int))
            row[table.labels.index("Method")] += markup.mark.format(marks)
        for index, (column, cell) in enumerate(
            zip(table.columns, line.cells, strict=True)
        ):
            text = markup.escape(_figure(column, cell)) if cell else ""
            text = text.replace("-", markup.minus)
            row.append(emphasis.get(table.rank(index, line), "{}").format(text))
        body.append(row)
    return body


def _figure(column: Column, cell: Cell) -> str:
    style = f"{'+' * column.signed}z.{column.digits}f"
    if column.digits > 1 and 0 < cell.value < 10**-column.digits:
        return f"<{10**-column.digits:{style}}"
    text = format(cell.value, style)
    if cell.interval:
        text += f" [{cell.interval[0]:{style}}, {cell.interval[1]:{style}}]"
    if cell.deviation is not None:
        text += f" ± {cell.deviation:.1f}"
    return f"({text})" if cell.partial else text


def _caption(table: Table) -> str:
    cells = [cell for line in table.lines for cell in line.cells if cell]
    ranks = (
        table.rank(i, line) for line in table.lines for i in range(len(line.cells))
    )
    keys = {
        "The best is bold and the second italic.": (rank == 0 for rank in ranks),
        "After ± is the sample standard deviation over seeds.": (
            c.deviation is not None for c in cells
        ),
        "Parentheses mark an average that lacks pairs.": (c.partial for c in cells),
    }
    return " ".join([table.caption, *(key for key, uses in keys.items() if any(uses))])


def _notes(table: Table) -> list[str]:
    return list(dict.fromkeys(note for line in table.lines for note in line.notes))


def _latex_groups(table: Table) -> list[str]:
    if not any(column.group for column in table.columns):
        return []
    cells, rules, last = [""] * len(table.labels), "", len(table.labels)
    for group, columns in groupby(table.columns, lambda column: column.group):
        width = len(list(columns))
        cells.append(
            rf"\multicolumn{{{width}}}{{c}}{{{escape_latex(table.shown(group))}}}"
        )
        rules += rf"\cmidrule(lr){{{last + 1}-{last + width}}}" if group else ""
        last += width
    return [_latex_row(cells), rules]


def _latex_row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _printable(text: str) -> str:
    return "".join(
        c if c.isprintable() else " " for c in unicodedata.normalize("NFC", text)
    )


def _pdflatex_knows(character: str) -> bool:
    """Latin letters whose accent the default fonts can draw."""
    base, *accents = list(unicodedata.normalize("NFD", character))
    accented = base.isascii() and accents and "\N{COMBINING OGONEK}" not in accents
    return bool(accented and character < "\u0180") or character in "ßæÆøØœŒłŁ"
