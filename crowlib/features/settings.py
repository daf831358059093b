"""The ``extract`` section of the configuration."""

from typing import Literal

from pydantic import Field

from crowlib.core.validation import StrictModel


class Extract(StrictModel):
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    batch_size: int | None = Field(default=None, ge=1)
    shard_size: int = Field(default=20_000, ge=1)
    token_budget_gb: float = Field(default=50.0, ge=0)
