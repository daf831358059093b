"""What every route needs: the project, and the request's body."""

from typing import Annotated, TypeVar

from flask import current_app, request
from pydantic import BaseModel, ConfigDict, Field

from crowlib.project.live.project import LiveProject

EXTENSION = "crow.project"

Images = Annotated[list[int], Field(min_length=1)]


class Body(BaseModel):
    """The JSON of a request. Nothing is converted, so the name "007" stays text."""

    model_config = ConfigDict(extra="forbid", strict=True)


SomeBody = TypeVar("SomeBody", bound=Body)


def project() -> LiveProject:
    return current_app.extensions[EXTENSION]


def body(kind: type[SomeBody]) -> SomeBody:
    return kind.model_validate(request.get_json())
