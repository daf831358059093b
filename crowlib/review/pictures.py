"""The routes that serve pictures. They take numbers, and never a path."""

from flask import Blueprint, Response, abort

from crowlib.project.live.pictures import SIZES, UnreadableImage
from crowlib.review.current import project

KEEP_SECONDS = 24 * 3600

routes = Blueprint("pictures", __name__)


@routes.get("/<edition>/<any(image, example):kind>/<int:row>/<size>")
def picture(edition: str, kind: str, row: int, size: str) -> Response:
    """A row means one picture within an edition, so the browser may keep it."""
    snapshot = project().snapshot
    if edition != snapshot.edition:
        abort(404, "the project's images have changed")
    if size not in SIZES:
        abort(404, "no such size")
    render = snapshot.pictures.image if kind == "image" else snapshot.pictures.example
    try:
        data = render(row, size)
    except UnreadableImage as error:
        abort(404, str(error))
    caching = {"Cache-Control": f"private, max-age={KEEP_SECONDS}"}
    return Response(data, headers=caching, mimetype="image/jpeg")
