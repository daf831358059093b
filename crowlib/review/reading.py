"""The routes that change nothing. Those that take a list of images are POSTs."""

from dataclasses import replace
from typing import Any

from flask import Blueprint, request

from crowlib.core.defaults import EXPORT_FORMATS
from crowlib.core.wording import printable
from crowlib.project.api import Snapshot, Work
from crowlib.review.current import Body, Images, body, project

QUESTIONS, MATCHES, SUSPECTS = 5, 120, 100

routes = Blueprint("reading", __name__)


class Chosen(Body):
    images: Images


class Skipped(Body):
    skipped: list[int]


@routes.get("/status")
def status() -> dict[str, Any]:
    return _status(project().snapshot())


@routes.get("/overview")
def overview() -> dict[str, Any]:
    now = project().snapshot()
    suspects = now.suspects()
    return {
        "status": _status(now),
        "name": printable(project().folder.resolve().name),
        "classes": now.classes(),
        "columns": now.columns,
        "doubts": now.doubts,
        "suspects": suspects[:SUSPECTS],
        "n_suspects": len(suspects),
        "check": now.spot_check(),
        "last_step": now.last_step(),
        "next_step": now.next_step(),
        "has_pictures": now.pictures.any_found,
        "lost_folders": [*map(printable, now.pictures.lost)],
        "reads_text": project().reads_text,
    }


@routes.get("/export")
def export_options() -> dict[str, Any]:
    """Offer the last export's choices again, or else a new folder beside the project."""
    last = project().last_export() or {"out": f"{project().folder.resolve()}-sorted"}
    return {"formats": EXPORT_FORMATS, "last": last | {"out": printable(last["out"])}}


@routes.get("/values")
def values() -> list[str]:
    return project().snapshot().values(request.args["column"])


@routes.get("/classes")
def classes() -> list[Any]:
    return project().snapshot().classes(_where())


@routes.get("/classes/<int:number>")
def one_class(number: int) -> dict[str, Any]:
    now = project().snapshot()
    number, members = now.members(number, _where())
    return {"id": number, "images": members, "examples": now.examples(number)}


@routes.post("/images")
def images() -> list[Any]:
    return project().snapshot().images(body(Chosen).images)


@routes.post("/similar")
def similar() -> list[int]:
    now = project().snapshot()
    return now.rows(project().similar(now.paths(body(Chosen).images), MATCHES))


@routes.get("/search")
def search() -> list[int]:
    return project().snapshot().rows(project().search(request.args["text"], MATCHES))


@routes.get("/pairs")
def pairs() -> list[tuple[int, int]]:
    return project().snapshot().merge_proposals()


@routes.get("/moves")
def moves() -> list[Any]:
    return project().snapshot(learned=True).move_proposals()


@routes.post("/questions")
def questions() -> list[Any]:
    return project().snapshot(learned=True).questions(QUESTIONS, body(Skipped).skipped)


@routes.get("/choices/<int:image>")
def choices(image: int) -> list[int]:
    return project().snapshot(learned=True).choices(image)


@routes.get("/history")
def history() -> list[Any]:
    return project().snapshot().steps()


@routes.get("/history/<int:step>")
def changed(step: int) -> dict[str, Any]:
    """List the other images that a step relabelled, and the class that each had."""
    outcome = project().outcome(step)
    return {
        "summary": printable(outcome.summary),
        "images": project().snapshot().rows(outcome.changed),
        "was": [name and printable(name) for name in outcome.was.values()],
    }


def _where() -> tuple[str, str] | None:
    """Read the column and the value that a request is narrowed to, if any."""
    given = request.args
    return (given["column"], given["value"]) if "column" in given else None


def _printable(work: Work) -> Work:
    outcome = work.outcome and printable(work.outcome)
    return replace(work, what=printable(work.what), outcome=outcome)


def _status(now: Snapshot) -> dict[str, Any]:
    """Say how far the project has come. The page asks often, to notice any change."""
    status = project().status
    return {
        "revision": now.revision,
        "version": now.version,
        "listings": now.listings,
        "example_list": now.example_list,
        "missing": status.missing,
        "work": status.work and _printable(status.work),
        "learning": now.learning,
        "busy": status.busy,
        "problem": status.problem and printable(status.problem),
        "notice": status.notice and printable(status.notice),
    }
