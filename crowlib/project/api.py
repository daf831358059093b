"""`Project`: the output folder of ``crow discover``, which keeps decisions and learns."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from crowlib.artifacts.journal import Journal
from crowlib.core.defaults import SEARCH_RESULTS
from crowlib.core.devices import Device, resolve_device
from crowlib.core.errors import CrowError
from crowlib.features.embedder import Embedder, cache_folder
from crowlib.project import audit, decisions, output, upgrade
from crowlib.project.audit import Accuracy
from crowlib.project.batches import Added, add_batch
from crowlib.project.export.run import Exported, export
from crowlib.project.export.selection import parse_options
from crowlib.project.history import History
from crowlib.project.intake import encode_new, list_target, saved_embedder, saved_spec
from crowlib.project.places import find_folder, locate, locate_source
from crowlib.project.state import State
from crowlib.project.text import best_matches, check_search, reads_text, suggestions

if TYPE_CHECKING:
    from pandas import DataFrame

    from crowlib.features.text import TextEncoder

Place = str | PathLike[str]


class Project:
    """Images, their classes, and what a person has decided about them.

    When a call returns, its change is stored and ``predictions.csv`` shows it. A call
    that raises `CrowError` changes nothing. Threads and processes may share a project.

    Parameters
    ----------
    folder : any folder that ``crow discover`` wrote, in any release
    weights, device, cache : for encoding further images, as in `crowlib.embed_folder`
    """

    def __init__(
        self,
        folder: Place,
        *,
        weights: Place | None = None,
        device: Device = "auto",
        cache: Place | None = None,
    ) -> None:
        self.folder = _path(folder).absolute()
        self._weights = _path(weights) if weights else None
        self._device, self._cache = device, cache
        self._history, self._lock = History(self.folder), threading.RLock()
        self._reader: TextEncoder | None = None
        self._reader_lock = threading.Lock()
        self._history.load()
        if not self._history.changes:
            output.open_model(self.folder)

    def __repr__(self) -> str:
        return f"Project({str(self.folder)!r})"

    def table(self) -> "DataFrame":
        """List the images, with the columns of ``predictions.csv`` except its stamp.

        ``label`` is None for an image that is of no class, and ``duplicate_of`` is None
        for all but the later copies of a picture.
        """
        import pandas as pd

        with self._reading() as history:
            state, belief = history.state, history.belief
        images = state.images
        names = np.array([entry.name or None for entry in state.classes], object)
        originals = images.paths[state.originals]
        originals[state.originals == np.arange(len(images))] = None
        # As objects, because pandas's own text type loses None and stray bytes.
        columns = {
            "path": pd.Series(images.paths, dtype=object),
            "label": pd.Series(names[belief.labels], dtype=object),
            "novel": state.novel[belief.labels],
            "confidence": belief.confidence.astype(float),
            "novelty": images.novelty,
            "confirmed": state.confirmed,
            "batch": images.batches,
            "duplicate_of": pd.Series(originals, dtype=object),
        }
        return pd.DataFrame(columns, copy=True)

    def classes(self) -> "DataFrame":
        """List the source's classes, and the others that have images, with their counts.

        ``suggested`` is a tuple of up to three names for a new class that has none yet.
        """
        import pandas as pd

        with self._reading() as history:
            state, labels = history.state, history.belief.labels
        sizes = np.bincount(labels, minlength=len(state.classes))
        confirmed = np.bincount(labels[state.confirmed], minlength=len(sizes))
        shown = [n for n in state.numbers.values() if sizes[n] or not state.novel[n]]
        suggested = suggestions(state, labels)
        columns = {
            "name": pd.Series([state.classes[n].name for n in shown], dtype=object),
            "novel": state.novel[shown],
            "images": sizes[shown],
            "confirmed": confirmed[shown],
            "suggested": pd.Series([suggested.get(n, ()) for n in shown], dtype=object),
        }
        return pd.DataFrame(columns)

    def files(self) -> dict[str, Path]:
        """Map each image's path to its file on the disk, which may be gone."""
        with self._reading() as history:
            state = history.state
        return dict(zip(state.images.paths, locate(state, self.folder), strict=True))

    def ask(self, n: int = 10) -> list[str]:
        """Return the paths of the unconfirmed images whose answers would teach the most."""
        _check_count(n)
        with self._reading() as history:
            self._ensure_encoded()
            rows = history.labeller.ask(history.state, n)
            return history.state.images.paths[rows].tolist()

    @property
    def reads_text(self) -> bool:
        """Whether the backbone has a text encoder, which `search` needs."""
        with self._reading() as history:
            return reads_text(history.state)

    def search(self, text: str, n: int = SEARCH_RESULTS) -> list[str]:
        """Return the paths of the images that best match some words, the best first."""
        _check_count(n)
        with self._reading() as history:
            check_search(history.state, text)
            self._ensure_encoded()
            state = history.state
        query = self._text_encoder(state)([text])[0]
        return state.images.paths[
            best_matches(state.images.features, query, n)
        ].tolist()

    def label(self, answers: Mapping[str, str | None]) -> None:
        """Confirm each path's class. An unknown name makes a class; None is no class."""
        if not hasattr(answers, "items"):
            raise CrowError("label takes a dictionary from paths to class names")
        if len(answers):
            with self._changing() as (history, journal):
                history.add(journal, decisions.label(history.state, answers))

    def rename(self, old: str, new: str) -> None:
        """Give a class a name that no other has."""
        with self._changing(learns=False) as (history, journal):
            history.add(
                journal, decisions.rename(history.state, history.belief, old, new)
            )

    def merge(self, names: Iterable[str], into: str) -> None:
        """Make classes one. ``into`` is one of them, another class, or a new name."""
        with self._changing(learns=False) as (history, journal):
            history.add(
                journal, decisions.merge(history.state, history.belief, names, into)
            )

    def split(self, name: str) -> str:
        """Part a class's unconfirmed images in two, and return the new class's name."""
        with self._changing() as (history, journal):
            history.add(journal, decisions.split(history.state, history.belief, name))
            return history.state.classes[-1].name

    def undo(self) -> str:
        """Take back the last change, whoever made it, and say what it was."""
        with self._changing(learns=False) as (history, journal):
            return history.undo(journal)

    def add(self, images: Place) -> Added:
        """Label a further folder, CSV list or ``.npz`` file, and find its new classes."""
        path = _path(images)
        with self._reading() as history:
            known, source = (
                history.state.images,
                locate_source(history.state, self.folder),
            )
        listed = list_target(path, [self.folder, *source])
        embedder = self._embedder() if listed.features is None else None
        found, digests = encode_new(
            listed, embedder, known
        )  # Slow, so before the lock.
        name = path.resolve().name if path.is_dir() else path.stem
        with self._changing() as (history, journal):
            state, labels = history.state, history.belief.labels
            change, added = add_batch(state, labels, found, digests, self.folder, name)
            if change:
                history.add(journal, change)
        return added

    def audit(self, n: int = 50, *, seed: int | None = None) -> list[str]:
        """Draw unconfirmed images at random. Answer them all with `label`."""
        _check_count(n)
        with self._changing(learns=False) as (history, journal):
            change = audit.draw(history.state, history.belief.labels, n, seed)
            history.add(journal, change)
            assert change.drawn is not None
            return history.state.images.paths[change.drawn[0]].tolist()

    def accuracy(self) -> Accuracy:
        """Estimate the share of right labels from the last audit's answers."""
        with self._reading() as history:
            return audit.estimate(history.state)

    def export(
        self,
        out: Place,
        format: str = "folders",
        *,
        confirmed: bool = False,
        split: str | None = None,
        link: bool = False,
        names: Place | None = None,
        target: Place | None = None,
    ) -> Exported:
        """Write the labelled images for another tool. The options are ``crow export``'s."""
        if not os.access(
            self.folder, os.W_OK
        ):  # An export keeps a record in the project.
            with output.writable_copy(self.folder) as copy:
                images = output.open_model(self.folder)[1]
                place = images.root, images.relative_root
                return Project(
                    copy, weights=self._weights, device=self._device, cache=self._cache
                ).export(
                    out,
                    format,
                    confirmed=confirmed,
                    split=split,
                    link=link,
                    names=names,
                    target=target or find_folder(self.folder, place, images.paths),
                )
        files = (_path(file) if file else None for file in (names, target))
        options = parse_options(format, confirmed, split, link, *files)
        with self._lock:
            history = self._history
            # Export what the person saw in the sheet, not what its edits would change.
            history.refresh(hold=True)
            edits = history.edits
            if options.shares:  # Duplicates are found by their features.
                self._ensure_encoded()
            return export(history, edits, _path(out), options)

    @contextmanager
    def _reading(self) -> Iterator[History]:
        with self._lock:
            self._history.refresh()
            yield self._history

    @contextmanager
    def _changing(self, *, learns: bool = True) -> Iterator[tuple[History, Journal]]:
        history = self._history
        with self._lock, history.editing() as journal:
            state = history.state
            if not state.encoded and (learns or (state.answers >= 0).any()):
                history.add(
                    journal, upgrade.encode(state, self.folder, self._embedder())
                )
            yield history, journal

    def _ensure_encoded(self) -> None:
        """Give a folder of version 0.1 its features. The caller holds the lock."""
        if not self._history.state.encoded:
            with self._changing():
                pass

    def _text_encoder(self, state: State) -> "TextEncoder":
        """Load the model once, under a lock of its own so that no other call waits."""
        from crowlib.features.text import TextEncoder

        spec = saved_spec(state.start.model.backbone, self._weights)
        with self._reader_lock:
            if not self._reader or self._reader.spec != spec:
                self._reader = TextEncoder(spec, resolve_device(self._device))
            return self._reader

    def _embedder(self) -> Embedder:
        saved, cache = (
            self._history.state.start.model.backbone,
            cache_folder(self._cache),
        )
        return saved_embedder(saved, self._weights, cache, self._device)


def _path(place: Place) -> Path:
    if not isinstance(place, str | PathLike) or place == "":
        raise CrowError(f"{place!r} is not a path")
    return Path(place).expanduser()


def _check_count(n: object) -> None:
    if isinstance(n, bool) or not isinstance(n, Integral) or int(n) < 0:
        raise CrowError(
            f"the number of images must be a whole number from 0, not {n!r}"
        )
