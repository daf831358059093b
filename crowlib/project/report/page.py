"""Fill the report's template. The page has no script, and loads nothing."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from crowlib import __version__
from crowlib.core.atomic import write_file
from crowlib.core.paths import shareable
from crowlib.core.wording import as_typed, counted, printable
from crowlib.project.report import scatter, summary
from crowlib.project.report.confusion import confused_pairs
from crowlib.project.report.curve import make_curve
from crowlib.project.report.findings import Findings
from crowlib.project.report.gallery import make_cards, suspect_pictures

MAX_SKIPPED = 200
GOLDEN_ANGLE = 137.5
IN_MEMORY = "data from Python"


def write_report(path: Path, found: Findings, out: Path, cache: Path) -> None:
    """Write the page. ``out`` is the results' folder, and ``cache`` keeps thumbnails."""
    cards, groups = make_cards(found, cache), scatter.make_map(found)
    source, target = found.given
    found = _without_absolute_paths(found, source)
    template = _environment().get_template("report.html")
    page = template.render(
        found=found,
        headline=summary.headline(found),
        source=source.resolve().name if source else IN_MEMORY,
        target=Path(target.resolve().name if target else IN_MEMORY),
        has_pictures=any(picture.address for card in cards for picture in card.typical),
        doubts=summary.doubts(found),
        cautions=summary.cautions(found),
        about_suspects=summary.about_suspects(found),
        suspects=suspect_pictures(found, cache),
        known=[card for card in cards if card.code < found.n_known],
        novel=[card for card in cards if card.code >= found.n_known],
        pairs=confused_pairs(found, cards),
        groups=groups,
        captions={
            layout: scatter.place_captions(groups, width)
            for layout, width in scatter.WIDTHS.items()
        },
        map_height=scatter.HEIGHT,
        curve=make_curve(found.fit.estimate) if found.fit.estimate else None,
        skipped=list(islice(found.skipped.items(), MAX_SKIPPED)),
        out=as_typed(out.name if out.is_absolute() else out),
        version=__version__,
    )
    write_file(path, page.encode())


def _without_absolute_paths(found: Findings, source: Path | None) -> Findings:
    """The page is made for sharing, so it names SOURCE and TARGET by their last parts."""
    roots = {found.source.files.root, found.target.files.root, source or Path()}
    prefixes = {
        f"{root.parent}/"
        for root in roots
        if len(root.parents) > 1 and root.is_absolute()
    }

    def cut(text: str) -> str:
        for prefix in sorted(prefixes, key=len, reverse=True):
            text = text.replace(prefix, "")
        return text

    return replace(
        found,
        skipped={shareable(cut(path)): cut(why) for path, why in found.skipped.items()},
        layout_warnings=tuple(map(cut, found.layout_warnings)),
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("crowlib.project.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_displayable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "colour": _colour,
        "short": scatter.shortened,
    }
    return environment


def _displayable(value: object) -> object:
    is_text = isinstance(value, str | Path) and not isinstance(value, Markup)
    return printable(str(value)) if is_text else value


def _colour(code: int) -> str:
    """Neighbouring codes get distant hues."""
    hue, lightness = code * GOLDEN_ANGLE % 360, (46, 58, 40)[code % 3]
    return f"hsl({hue:.0f} 62% {lightness}%)"
