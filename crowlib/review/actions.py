"""The routes that store a decision, or export. Each answers once its work is on disk."""

from functools import cache
from pathlib import Path
from typing import Any, Self

from flask import Blueprint
from pydantic import Field, model_validator

from crowlib.core.errors import CrowError
from crowlib.core.wording import printable
from crowlib.project.api import Exported, Snapshot, WouldRemove
from crowlib.review.current import Body, Images, body, project

routes = Blueprint("actions", __name__)

Done = dict[str, Any]


class Decision(Body):
    """``revision`` is the one that the page showed. At any other, nothing is done."""

    revision: str


class Label(Decision):
    images: Images
    to: int | str
    audit: bool = False
    asked: bool = False


class Confirm(Decision):
    images: Images
    shown: list[int]

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if len(self.images) != len(self.shown):
            raise ValueError("give one class for each image")
        return self


class Some(Decision):
    images: Images


class Rename(Decision):
    id: int
    name: str


class One(Decision):
    id: int


class Two(Decision):
    first: int
    second: int


class Draw(Decision):
    size: int = Field(ge=1)


class Add(Body):
    folder: str


class Export(Body):
    out: str
    format: str
    confirmed: bool
    split: str | None
    link: bool
    split_by: str | None = None
    redraw: bool = False
    may_remove: bool = False


@routes.post("/label")
def label() -> Done:
    given = body(Label)
    with project().expecting(given.revision) as shown:
        name = given.to if isinstance(given.to, str) else shown.name(given.to)
        project().label(
            dict.fromkeys(shown.paths(given.images), name),
            audit=given.audit,
            asked=given.asked,
        )
        return _done()


@routes.post("/confirm")
def confirm() -> Done:
    """Confirm the class that each image was shown with, whatever it has by now."""
    given = body(Confirm)
    with project().expecting(given.revision) as shown:
        class_of = dict(zip(given.images, given.shown, strict=True))
        names = map(cache(shown.name), class_of.values())
        project().label(
            dict(zip(shown.paths([*class_of]), names, strict=True)), audit=False
        )
        return _done()


@routes.post("/put-back")
def put_back() -> Done:
    given = body(Some)
    with project().expecting(given.revision) as shown:
        project().put_back(shown.paths(given.images))
        return _done()


@routes.post("/rename")
def rename() -> Done:
    given = body(Rename)
    with project().expecting(given.revision) as shown:
        project().rename(_name(shown, given.id), given.name)
        return _done()


@routes.post("/merge")
def merge() -> Done:
    given = body(Two)
    with project().expecting(given.revision) as shown:
        kept, other = _name(shown, given.first), _name(shown, given.second)
        if kept == other:
            raise CrowError("these two are one class already")
        project().merge([other], into=kept)
        return _done()


@routes.post("/apart")
def apart() -> Done:
    given = body(Two)
    with project().expecting(given.revision) as shown:
        project().keep_apart(_name(shown, given.first), _name(shown, given.second))
        return _done()


@routes.post("/split")
def split() -> Done:
    given = body(One)
    with project().expecting(given.revision) as shown:
        project().split(_name(shown, given.id))
        return _done()


@routes.post("/swap")
def swap() -> Done:
    given = body(Two)
    with project().expecting(given.revision) as shown:
        project().swap(_name(shown, given.first), _name(shown, given.second))
        return _done()


@routes.post("/draw")
def draw() -> Done:
    given = body(Draw)
    with project().expecting(given.revision):
        project().audit(given.size)
        return _done()


@routes.post("/undo")
def undo() -> Done:
    given = body(One)
    with project().expecting(given.revision):
        return _done(project().undo(given.id))


@routes.post("/redo")
def redo() -> Done:
    with project().expecting(body(Decision).revision):
        return _done(project().redo())


@routes.post("/add")
def add() -> Done:
    """Answer at once. The status tells how the work goes."""
    project().start_adding(body(Add).folder.strip())
    return {}


@routes.post("/export")
def export() -> dict[str, Any]:
    given = body(Export)
    out = given.out.strip()
    try:
        done = project().export(out, **given.model_dump(exclude={"out"}))
    except WouldRemove as question:
        return {"question": printable(str(question))}
    place = printable(str(Path(out).expanduser().absolute()))
    if not isinstance(done, Exported):
        return {"out": place, "classes": len(done.classes), "input": done.input}
    return {
        "out": place,
        "images": done.n_images,
        "classes": done.n_classes,
        "sides": done.sides,
        "confirmed": done.confirmed,
        "lacking": {side: len(names) for side, names in done.lacking.items()},
        "tied": done.n_tied,
        "pending": done.n_pending,
        "set_aside": done.n_unlabelled,
        "missing": len(done.missing) + len(done.overwritten),
    }


def _name(shown: Snapshot, number: int) -> str:
    if (name := shown.name(number)) is None:
        raise CrowError("the images that are set aside are not a class")
    return name


def _done(summary: str | None = None) -> Done:
    """Give the revision and a summary, and for a new step its number and any new class."""
    now = project().snapshot()
    if summary is not None:
        return {"revision": now.revision, "summary": printable(summary)}
    step = project().last_step
    return {
        "revision": now.revision,
        "step": step.number,
        "new_class": next(map(now.number, step.new_classes), None),
    }
