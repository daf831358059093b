"""A project's classes and images as HTML, for a notebook."""

import base64
from dataclasses import dataclass

from markupsafe import Markup

from crowlib.core.wording import counted
from crowlib.data.images import UnreadableImage
from crowlib.project.browse.snapshot import Snapshot

CLASSES, COVERS = 40, 5
CLASS_ROW = Markup(
    '<tr><td style="text-align:left"><b>{}</b>{}<br>{}, {:,} confirmed</td>'
    '<td style="text-align:left">{}</td></tr>'
)
PICTURE = Markup(
    '<img src="data:image/jpeg;base64,{}" alt="{name}" title="{name}" '
    'style="display:inline;width:{side}px;height:{side}px;object-fit:cover;margin:2px">'
)
FIGURE = Markup(
    '<span style="display:inline-block;margin:2px">{}<br><small>{}</small></span>'
)


@dataclass(frozen=True)
class Gallery:
    """Some images of one class. A notebook shows their pictures."""

    paths: list[str]
    html: str

    def __repr__(self) -> str:
        return f"Gallery({self.paths!r})"

    def _repr_html_(self) -> str:
        return self.html


def overview(now: Snapshot) -> str:
    """List the largest classes, each with its most typical images."""
    classes = sorted((c for c in now.classes() if c.id), key=lambda c: -c.images)
    total = counted(sum(entry.images for entry in now.classes()), "image")
    rows = Markup().join(
        CLASS_ROW.format(
            entry.name,
            " (new)" * entry.novel
            + "".join(f" {name}?" for name in entry.suggested[:1]),
            counted(entry.images, "image"),
            entry.confirmed,
            Markup().join(
                _picture(now, image.id, image.path, 72)
                for image in now.images(entry.covers[:COVERS])
            ),
        )
        for entry in classes[:CLASSES]
    )
    more = f"; these are the {CLASSES} largest" * (len(classes) > CLASSES)
    return Markup("<p>{} in {}{}.</p><table>{}</table>").format(
        total, counted(len(classes), "class"), more, rows
    )


def gallery(now: Snapshot, name: str, n: int) -> Gallery:
    """Show a class's images, the least sure first."""
    _, rows = now.members(now.number(name))
    images = now.images(rows[:n].tolist())
    figures = Markup().join(
        FIGURE.format(
            _picture(now, image.id, image.path, 112),
            "confirmed" if image.confirmed else f"{image.confidence:.0%} sure",
        )
        for image in images
    )
    about = f"{len(images):,} of {counted(len(rows), 'image')}, the least sure first"
    html = Markup("<p><b>{}</b>: {}</p><div>{}</div>").format(name, about, figures)
    return Gallery(now.paths([image.id for image in images]), html)


def _picture(now: Snapshot, row: int, name: str, side: int) -> Markup:
    try:
        data = base64.b64encode(now.pictures.image(row, "tiny")).decode()
    except UnreadableImage:
        return Markup("<code>{}</code> ").format(name)
    return PICTURE.format(data, name=name, side=side)
