"""Features as Python users hold them: arrays, lists, data frames and sparse matrices."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from crowlib.core.arrays import Floats, check_size, checked_features
from crowlib.core.errors import CrowError

COLUMN_ATTRIBUTES = ("feature_names_in_", "_columns")


def unit_features(features: Any, name: str) -> Floats:
    """Convert features as scikit-learn does, and scale them to unit rows."""
    check_size(tuple(getattr(features, "shape", ())), name)
    if isinstance(features, np.matrix) or hasattr(features, "sparse"):
        features = np.asarray(features)  # scikit-learn refuses some of these.
    try:
        rows = check_array(
            features,
            accept_sparse=True,
            # `checked_features` tests these, and names the row.
            ensure_all_finite=False,
            ensure_2d=False,
            allow_nd=True,
            ensure_min_samples=0,
            ensure_min_features=0,
        )
    except (TypeError, ValueError) as error:
        raise CrowError(
            f"{name} must be a 2D array of numbers, with rows of one length: {error}"
        ) from error
    return checked_features(rows.toarray() if issparse(rows) else rows, name)


def check_columns(
    model: BaseEstimator, features: Any, name: str, *, reset: bool
) -> None:
    """Record a data frame's columns on a model, or compare them with those recorded."""
    try:
        validate_data(
            model, features, reset=reset, skip_check_array=True, ensure_2d=False
        )
    except (TypeError, ValueError) as error:
        raise CrowError(f"the columns of {name} do not fit: {error}") from error
    # scikit-learn passes over columns that are numbered, as pandas' are by default.
    columns = list(getattr(features, "columns", []))
    if reset:
        model._columns = columns
    elif columns != (known := getattr(model, "_columns", [])) and {*columns} == {
        *known
    }:
        raise CrowError(f"the columns of {name} must be in the same order as in fit")
