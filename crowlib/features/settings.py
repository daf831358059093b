"""The ``extract`` section of the configuration."""

from pydantic import Field

from crowlib.core.devices import PrecisionChoice
from crowlib.core.validation import StrictModel


class Extract(StrictModel):
    precision: PrecisionChoice = "auto"
    batch_size: int | None = Field(default=None, ge=1)
    shard_size: int = Field(default=20_000, ge=1)
    token_budget_gb: float = Field(default=50.0, ge=0)
