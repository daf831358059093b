"""The routes that change nothing. Those that take a list of images are POSTs."""

from typing import Any

from flask import Blueprint, request

from crowlib.core.defaults import EXPORT_FORMATS
from crowlib.core.wording import printable
from crowlib.project.live import browsing, proposals
from crowlib.project.live.snapshot import Snapshot
from crowlib.review.current import Body, Images, body, project

QUESTIONS, MATCHES = 5, 120

routes = Blueprint("reading", __name__)


class Chosen(Body):
    images: Images


class Skipped(Body):
    skipped: list[int]


@routes.get("/status")
def status() -> dict[str, Any]:
    return _status(project().snapshot)


@routes.get("/overview")
def overview() -> dict[str, Any]:
    snapshot, folder = project().snapshot, project().folder.resolve()
    return {
        "status": _status(snapshot),
        "name": printable(folder.name),
        "classes": browsing.classes(snapshot),
        "doubts": snapshot.state.start.doubts,
        "check": browsing.spot_check(snapshot),
        "last_step": browsing.last_step(snapshot),
        "has_pictures": snapshot.pictures.any_found,
        "lost_folders": [*map(printable, snapshot.pictures.lost)],
        "reads_text": snapshot.reads_text,
        "export": {"formats": EXPORT_FORMATS, "out": printable(f"{folder}-sorted")},
    }


@routes.get("/classes/<int:number>")
def one_class(number: int) -> dict[str, Any]:
    snapshot = project().snapshot
    number = snapshot.number(number)
    return {
        "id": number,
        "images": browsing.members(snapshot, number),
        "examples": browsing.examples(snapshot, number),
    }


@routes.post("/images")
def images() -> list[browsing.ImageSummary]:
    snapshot = project().snapshot
    return browsing.images(snapshot, snapshot.rows(body(Chosen).images))


@routes.post("/similar")
def similar() -> list[int]:
    snapshot = project().snapshot
    return snapshot.space.nearest(snapshot.rows(body(Chosen).images), MATCHES)[
        0
    ].tolist()


@routes.get("/search")
def search() -> list[int]:
    return project().find(request.args["text"], MATCHES)


@routes.get("/pairs")
def pairs() -> list[tuple[int, int]]:
    return proposals.pairs(project().snapshot)


@routes.post("/questions")
def questions() -> list[proposals.Question]:
    return project().questions(QUESTIONS, body(Skipped).skipped)


@routes.get("/choices/<int:image>")
def choices(image: int) -> list[int]:
    return project().choices(image)


@routes.get("/history")
def history() -> list[browsing.Step]:
    return browsing.steps(project().snapshot)


def _status(snapshot: Snapshot) -> dict[str, Any]:
    """Say how far the project has come. The page asks often, to notice any change."""
    problem = project().problem
    return {
        "revision": snapshot.revision,
        "edition": snapshot.edition,
        "settled": snapshot.settled,
        "busy": project().busy,
        "problem": problem and printable(problem),
    }
