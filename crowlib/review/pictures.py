"""The routes that serve pictures. They take numbers, and never a path."""

from flask import Blueprint, Response, abort

from crowlib.core.errors import CrowError
from crowlib.review.current import project

KEEP_SECONDS = 24 * 3600

routes = Blueprint("pictures", __name__)


@routes.get("/<image_list>/<any(image, example):kind>/<int:row>/<size>")
def picture(image_list: str, kind: str, row: int, size: str) -> Response:
    """A row means one picture within a list of images, so the browser may keep it."""
    snapshot = project().snapshot()
    if image_list not in (
        snapshot.listings if kind == "image" else [snapshot.example_list]
    ):
        abort(404, "the project's images have changed")
    render = snapshot.pictures.image if kind == "image" else snapshot.pictures.example
    try:
        data = render(row, size)
    except CrowError as error:
        abort(404, str(error))
    caching = {"Cache-Control": f"private, max-age={KEEP_SECONDS}"}
    return Response(data, headers=caching, mimetype="image/jpeg")
