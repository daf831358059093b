"""The base class of all settings."""

from pydantic import BaseModel, ConfigDict


class StrictModel(BaseModel):
    """Validated, immutable settings, in which an unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )
