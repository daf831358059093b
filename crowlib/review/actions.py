"""The routes that store a decision, or export. Each answers once its work is on disk."""

from pathlib import Path
from typing import Any, Self

from flask import Blueprint, Response, jsonify
from pydantic import Field, model_validator

from crowlib.core.wording import printable
from crowlib.review.current import Body, Images, body, project

routes = Blueprint("actions", __name__)


class Decision(Body):
    """``revision`` is the one that the page showed. At any other, nothing is done."""

    revision: str


class Label(Decision):
    images: Images
    to: int | str


class Confirm(Decision):
    images: Images
    shown: list[int]

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if len(self.images) != len(self.shown):
            raise ValueError("give one class for each image")
        return self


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


class Export(Body):
    out: str = Field(pattern=r"^[^\x00]*$")
    format: str
    confirmed: bool
    split: str | None
    link: bool


@routes.post("/label")
def label() -> Response:
    given = body(Label)
    return jsonify(project().confirm(given.revision, given.images, given.to))


@routes.post("/confirm")
def confirm() -> Response:
    given = body(Confirm)
    return jsonify(project().confirm_each(given.revision, given.images, given.shown))


@routes.post("/rename")
def rename() -> Response:
    given = body(Rename)
    return jsonify(project().name_class(given.revision, given.id, given.name))


@routes.post("/merge")
def merge() -> Response:
    given = body(Two)
    return jsonify(project().merge_classes(given.revision, given.first, given.second))


@routes.post("/apart")
def apart() -> Response:
    given = body(Two)
    return jsonify(project().keep_apart(given.revision, given.first, given.second))


@routes.post("/split")
def split() -> Response:
    given = body(One)
    return jsonify(project().split_class(given.revision, given.id))


@routes.post("/draw")
def draw() -> Response:
    given = body(Draw)
    return jsonify(project().draw(given.revision, given.size))


@routes.post("/undo")
def undo() -> Response:
    return jsonify(project().undo_last(body(Decision).revision))


@routes.post("/undo-step")
def undo_step() -> Response:
    given = body(One)
    return jsonify(project().undo_step(given.revision, given.id))


@routes.post("/export")
def export() -> dict[str, Any]:
    given = body(Export)
    done = project().export(**dict(given))
    return {
        "out": printable(str(Path(given.out).expanduser().absolute())),
        "images": done.n_images,
        "classes": done.n_classes,
        "sides": done.sides,
        "set_aside": done.n_unlabelled,
        "missing": len(done.missing),
    }
