"""Encode the source, and run the method on it and the target."""

import logging
import posixpath
from dataclasses import replace

import numpy as np

from crowlib.core.arrays import Ints
from crowlib.core.defaults import METHOD
from crowlib.core.devices import resolve_device
from crowlib.features.embedder import Embedded, Embedder
from crowlib.methods.fitting import check_class_count, fit_method
from crowlib.methods.settings import Settings
from crowlib.project.discovery.options import Options
from crowlib.project.inputs.names import Naming
from crowlib.project.inputs.source import Source
from crowlib.project.inputs.target import check_given, check_width
from crowlib.project.report.findings import Findings

log = logging.getLogger(__name__)


def find_classes(
    labelled: Source,
    target: Embedded,
    embedder: Embedder | None,
    naming: Naming,
    options: Options,
    *,
    is_given: bool = False,
) -> Findings:
    """Only known classes get names. ``is_given`` says that the user made the features."""
    source, labels = _encode_source(labelled, embedder)
    check_class_count(options.n_classes, len(target.files), "--classes")
    if is_given:
        naming.check_width(target.features)
    unmatched: list[str] = []
    if labelled.names:
        source, labels, unmatched = naming.stand_ins(target.features, options.seed)
    names = sorted(set(labels))
    code_of = {name: code for code, name in enumerate(names)}
    codes: Ints = np.array([code_of[label] for label in labels], np.int64)
    log.info("Finding the classes...")
    helped: list[str] = []
    if names:
        check_width(target.features, source.features.shape[1], "SOURCE has")
        if not labelled.names and (is_given or labelled.features is not None):
            check_given(target.features, source.features, codes, "SOURCE")
    else:
        source = replace(source, features=target.features[:0])
    problem = source.features, codes, target.features
    if (
        names and options.method == METHOD
    ):  # The paper's method stays as it was published.
        rows, row_codes, helped = naming.strengthened(names, *problem, options.seed)
        problem = rows, row_codes, target.features
    fit = fit_method(
        options.method,
        *problem,
        n_classes=options.n_classes,
        seed=options.seed,
        settings=Settings(),
        device=resolve_device(options.device),
        known_only=options.known_only,
    )
    # Examples that were found from names are not the user's.
    n_given = 0 if labelled.names else len(codes)
    fit = replace(fit, suspects={r: c for r, c in fit.suspects.items() if r < n_given})
    # Source paths are given in full, which tells them from the target's relative ones.
    unused = labelled.unlabelled | source.skipped
    skipped = {posixpath.join(source.files.root, p): why for p, why in unused.items()}
    vocabulary = naming.to_suggest() if options.suggest else None
    return Findings(
        source=source,
        source_labels=codes,
        target=target,
        fit=fit,
        names=names,
        method=options.method,
        backbone=embedder.spec.name if embedder else None,
        seed=options.seed,
        skipped=dict(sorted(target.skipped.items()) + sorted(skipped.items())),
        empty_classes=tuple(
            sorted({*labelled.labels, *labelled.class_folders} - {*names})
        ),
        layout_warnings=labelled.warnings,
        from_names=bool(labelled.names),
        unmatched=tuple(unmatched),
        helped=tuple(helped),
        vocabulary=vocabulary,
        lacks_nouns=bool(options.suggest and naming.reader and not vocabulary),
    )


def _encode_source(
    labelled: Source, embedder: Embedder | None
) -> tuple[Embedded, list[str]]:
    if labelled.features is not None:
        return Embedded(labelled.files, labelled.features, {}), labelled.labels
    if not labelled.files:
        return Embedded(labelled.files, np.zeros((0, 0), np.float32), {}), []
    assert embedder
    source = embedder.embed(labelled.files)
    label_of = dict(zip(labelled.files.paths, labelled.labels, strict=True))
    return source, [label_of[path] for path in source.files.paths]
