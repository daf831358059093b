"""CROW and crow-plus as estimators in scikit-learn's manner."""

import warnings
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import ValidationError
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from crowlib.core import limits
from crowlib.core.arrays import Floats, Ints
from crowlib.core.errors import CrowError, UnsureWarning
from crowlib.core.feature_tables import COLUMN_ATTRIBUTES, check_columns, unit_features
from crowlib.core.names import novel_names
from crowlib.methods.fitting import check_class_count, fit_method
from crowlib.methods.settings import Settings

RandomState = int | np.random.RandomState | None


class _Discoverer(BaseEstimator):
    _method: ClassVar[str]
    n_classes: int | None
    random_state: RandomState
    known_only = False  # Also for an estimator that was pickled without it.

    def fit(
        self, source: ArrayLike, source_labels: ArrayLike, target: ArrayLike
    ) -> Self:
        """Label the target with the source's classes, and discover its other classes.

        Parameters
        ----------
        source : array of shape (n_source, d)
            Features of the labelled images. Rows are scaled to length 1. A data frame
            or a sparse matrix will do; frames must agree in their columns and order.
        source_labels : array of shape (n_source,)
            Strings or integers.
        target : array of shape (n_target, d)
            Features of the unlabelled images, from the same backbone.

        Warns
        -----
        UnsureWarning
            For each check of the result that fails.
        """
        columns = self._columns_of(source, target)
        source, target = (
            unit_features(source, "source"),
            unit_features(target, "target"),
        )
        _check_width(target, "target", source.shape[1])
        labels = _checked_labels(source_labels, len(source))
        check_class_count(self.n_classes, len(target), "n_classes")
        if not isinstance(self.known_only, bool | np.bool_):
            raise CrowError(
                f"known_only is {self.known_only!r}, but must be True or False"
            )
        if self.known_only and self.n_classes is not None:
            raise CrowError(
                "known_only gives every row one of the source's classes, so it cannot go "
                "with n_classes"
            )
        classes, codes = np.unique(labels, return_inverse=True)
        limits.CLASSES.check(len(classes), "source_labels")
        fit = fit_method(
            self._method,
            source,
            codes,
            target,
            n_classes=self.n_classes,
            seed=_seed(self.random_state),
            settings=self._settings(),
            known_only=bool(self.known_only),
        )
        novel = novel_names(fit.classifier.n_codes - len(classes), classes)
        for name in COLUMN_ATTRIBUTES:  # An earlier fit may have had other columns.
            self.__dict__.pop(name, None)
        self.__dict__.update(columns)
        self._classifier = fit.classifier
        self._scorer = fit.scorer
        self.classes_ = classes
        self.labels_ = fit.labels
        self.label_names_ = np.array([*map(str, classes), *novel])
        self.n_classes_ = fit.n_classes
        self.n_features_in_ = source.shape[1]
        self.suspects_ = np.array(list(fit.suspects), np.int64)
        for doubt in fit.doubts:
            text = doubt.text("n_classes", self.label_names_.tolist())
            warnings.warn(text, UnsureWarning, stacklevel=2)
        return self

    def fit_predict(
        self, source: ArrayLike, source_labels: ArrayLike, target: ArrayLike
    ) -> Ints:
        """Fit, and return ``labels_``."""
        return self.fit(source, source_labels, target).labels_

    def predict_labels(self, features: ArrayLike) -> NDArray[np.str_]:
        """Each row's class, as text: a source label, or a name such as ``novel_1``."""
        codes = self.predict(features)
        return self.label_names_[codes]

    def predict(self, features: ArrayLike) -> Ints:
        """Each row's code, an index into ``label_names_``; of shape (n,).

        A code is not a label, even where the labels are integers: see `predict_labels`.
        """
        rows = self._checked(features)
        return self._classifier.predict(rows)

    def predict_proba(self, features: ArrayLike) -> Floats:
        """Each row's probabilities, with a column for each of ``label_names_``.

        For `CROWPlus` the largest is the label's confidence. Otherwise they only rank.
        """
        rows = self._checked(features)
        return self._classifier.probabilities(rows)

    def novelty(self, features: ArrayLike) -> Floats:
        """Score each row from 0 to 1, high where it shows none of ``classes_``."""
        rows = self._checked(features)
        if not hasattr(self, "_scorer"):
            raise CrowError(
                "this estimator was saved by an earlier version, which did not learn a "
                "novelty score; fit it again"
            )
        return self._scorer.novelty(rows)

    def _checked(self, features: ArrayLike) -> Floats:
        check_is_fitted(self)
        rows = unit_features(features, "features")
        _check_width(rows, "features", self.n_features_in_)
        check_columns(self, features, "features", reset=False)
        return rows

    def _columns_of(self, source: ArrayLike, target: ArrayLike) -> dict[str, Any]:
        """Check the columns on a copy, so that a failed fit leaves the model as it was."""
        copy, sides = clone(self), {"source": source, "target": target}
        frames = [name for name, side in sides.items() if hasattr(side, "columns")]
        for name in frames:
            check_columns(copy, sides[name], name, reset=name == frames[0])
        return {k: v for k, v in vars(copy).items() if k in COLUMN_ATTRIBUTES}

    def _settings(self) -> Settings:
        return Settings()


class CROW(_Discoverer):
    """Cluster, match and fine-tune a head, as in Wen & Brbic (ICML 2024).

    Parameters
    ----------
    n_classes : int, optional
        How many classes the target holds, known and new together. None estimates it.
    threshold : float
        The paper's tau, in (0, 1]: the share from which a class matches a cluster.
    clustering : "kmeans" or "leiden"
        How the target is clustered.
    finetune : "head" or "none"
        Whether the prototypes are trained further after matching.
    random_state : int, RandomState or None
        None gives a different result each time.

    Attributes
    ----------
    classes_ : array of shape (n_seen,)
        The source's labels, sorted.
    labels_ : array of shape (n_target,)
        An index into ``classes_``, or a larger number for a novel class.
    label_names_ : array of strings
        A name per code: ``classes_``, then ``novel_1``, ``novel_2``, largest first.
    n_classes_ : int
        The target's class count, given or estimated.
    suspects_ : array of integers
        The source's rows whose labels look wrong. `CROWPlus` does not learn from them.
    n_features_in_ : int
        The number of features in a row.
    feature_names_in_ : array of strings
        The columns' names, after fitting data frames that have them.
    """

    _method = "crow"

    def __init__(
        self,
        n_classes: int | None = None,
        *,
        threshold: float = 0.3,
        clustering: Literal["kmeans", "leiden"] = "kmeans",
        finetune: Literal["head", "none"] = "head",
        random_state: RandomState = 0,
    ) -> None:
        self.n_classes = n_classes
        self.threshold = threshold
        self.clustering = clustering
        self.finetune = finetune
        self.random_state = random_state

    def _settings(self) -> Settings:
        if self.finetune not in ("head", "none"):
            raise CrowError(
                f"finetune is {self.finetune!r}, but must be 'head' or 'none'. "
                "Training blocks needs the images, so only the workflow can do it."
            )
        sections = {
            "matching": {"threshold": self.threshold},
            "clustering": {"algorithm": self.clustering},
            "finetune": {"train": self.finetune},
        }
        try:
            return Settings.model_validate(sections)
        except ValidationError as error:
            fault = error.errors()[0]
            name = "threshold" if fault["loc"][0] == "matching" else "clustering"
            raise CrowError(f"{name} is {fault['input']!r}: {fault['msg']}") from None


class CROWPlus(_Discoverer):
    """The crow-plus method, with the same methods and attributes as `CROW`.

    Parameters
    ----------
    n_classes : int, optional
        How many classes the target holds, known and new together. None estimates it.
    random_state : int, RandomState or None
        None gives a different result each time.
    known_only : bool
        Find no new classes, and give every row one of the source's.
        Not with ``n_classes``.
    """

    _method = "crow-plus"

    def __init__(
        self,
        n_classes: int | None = None,
        *,
        random_state: RandomState = 0,
        known_only: bool = False,
    ) -> None:
        self.n_classes = n_classes
        self.known_only = known_only
        self.random_state = random_state


def _check_width(rows: Floats, name: str, width: int) -> None:
    if rows.shape[1] != width:
        raise CrowError(
            f"{name} has {rows.shape[1]} features per row, but the source has {width}; "
            "both must come from the same backbone"
        )


def _checked_labels(labels: ArrayLike, n_rows: int) -> NDArray[Any]:
    # As objects, because NumPy would quietly turn a NaN among strings into "nan".
    values = np.asarray(labels, dtype=object)
    if values.shape != (n_rows,):
        raise CrowError(
            f"source_labels must hold one label for each of the {n_rows} source rows; "
            f"got shape {values.shape}"
        )
    are_text = isinstance(values[0], str)
    for row, value in enumerate(values):
        whole = isinstance(value, Real) and float(value).is_integer()
        if not (isinstance(value, str) if are_text else whole):
            raise CrowError(
                "source_labels must be all strings or all integers, with none missing; "
                f"row {row} is {value!r}"
            )
    return np.array(values.tolist(), dtype=str if are_text else np.int64)


def _seed(random_state: RandomState) -> int:
    try:
        generator = check_random_state(random_state)
    except ValueError as error:
        raise CrowError(f"random_state: {error}") from None
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(generator.randint(2**31 - 1))
