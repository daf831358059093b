"""The routes for the counts: a chart's rows, and the whole table to download."""

from typing import Any

from flask import Blueprint, Response, request

from crowlib.core.wording import printable
from crowlib.data.csvfiles import frame_bytes
from crowlib.review.current import project

MOST_ROWS = 1500

routes = Blueprint("counting", __name__)


@routes.get("/counts")
def counts() -> dict[str, Any]:
    """Give the first groups, each with its classes from the largest down."""
    by = request.args.getlist("by")
    table = project().counts(by)
    n_classes = table["label"].nunique(dropna=False)
    shown = table.head(max(MOST_ROWS // n_classes, 1) * n_classes)
    groups: dict[str, list[dict[str, Any]]] = {}
    for *key, label, images, estimate, low, high in shown.itertuples(index=False):
        figures = {"images": images, "estimate": estimate, "low": low, "high": high}
        row = {name: None if v != v else v for name, v in figures.items()}
        title = printable(
            " · ".join(map("{}: {}".format, by, (v or "(empty)" for v in key)))
        )
        rows = groups.setdefault(title, [])
        if images or estimate >= 0.5 or not by:
            rows.append({"label": label and printable(label), **row})
    for rows in groups.values():
        rows.sort(key=lambda row: -(row["estimate"] or row["images"]))
    return {
        "groups": [
            {"title": title or None, "rows": rows} for title, rows in groups.items()
        ],
        "n_groups": len(table) // n_classes,
        **table.attrs,
    }


@routes.get("/counts.csv")
def table() -> Response:
    text = frame_bytes(project().counts(request.args.getlist("by")))
    headers = {"Content-Disposition": "attachment; filename=counts.csv"}
    return Response(text, mimetype="text/csv", headers=headers)
