"""What every route needs: the project, and the request's body."""

from typing import Annotated, TypeVar

from flask import abort, current_app, request
from pydantic import BaseModel, ConfigDict, Field

from crowlib.project.api import Project

EXTENSION = "crow.project"

Images = Annotated[list[int], Field(min_length=1)]


class Body(BaseModel):
    """The JSON of a request. Nothing is converted, so the name "007" stays text."""

    model_config = ConfigDict(extra="forbid", strict=True)


SomeBody = TypeVar("SomeBody", bound=Body)


def project() -> Project:
    return current_app.extensions[EXTENSION]


def body(kind: type[SomeBody]) -> SomeBody:
    if not request.is_json:
        abort(415, "the request must be JSON")
    return kind.model_validate_json(request.get_data())
