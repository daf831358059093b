"""Read the images to be labelled: a folder, a CSV list or an ``.npz`` file of features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import file_digest
from pathlib import Path

import numpy as np
import xxhash

from crowlib.artifacts.changes import Images, texts
from crowlib.artifacts.model import Backbone
from crowlib.core.arrays import Floats, Ints
from crowlib.core.devices import Device
from crowlib.core.errors import CrowError
from crowlib.data.files import (
    ImageFiles,
    find_images,
    require_images,
    stamp_files,
    without,
)
from crowlib.data.formats import names_an_image
from crowlib.data.images import size_fault
from crowlib.data.precomputed import read_unlabelled_npz
from crowlib.data.sheets import read_pairs
from crowlib.data.spelling import Speller
from crowlib.features.backbones.registry import BackboneSpec, backbone_spec
from crowlib.features.embedder import Embedded, Embedder
from crowlib.project.places import is_file
from crowlib.project.source import is_npz, on_disk, require_listed


@dataclass(frozen=True)
class Listed:
    """Images by name, with their features if those were given in place of files."""

    files: ImageFiles
    features: Floats | None = None
    n_left_out: int = 0

    @cached_property
    def digests(self) -> list[str]:
        if self.features is None:
            return content_digests(self.files.root, self.files.paths)
        return [xxhash.xxh3_128_hexdigest(row.tobytes()) for row in self.features]

    def to_encode(self, known: Images | None) -> ImageFiles:
        """List the files that have no features, either given or in the project."""
        if self.features is not None:
            return self.files.take([])
        have = _features_by_digest(known)
        return self.files.take(r for r, d in enumerate(self.digests) if d not in have)


def list_target(path: Path, leave_out: Sequence[Path | str] = ()) -> Listed:
    """A folder goes without the folders and files in ``leave_out``; a list is whole."""
    if is_npz(path):
        paths, features = read_unlabelled_npz(path)
        if len(set(paths)) < len(paths) or not all(map(str.strip, paths)):
            raise CrowError(
                f"the paths in {path} must all differ, and none may be empty"
            )
        root = path.absolute().parent.resolve()
        return Listed(ImageFiles(root, paths, [""] * len(paths)), features)
    if not path.is_file():
        everything = find_images(path)
        files = require_images(without(everything, leave_out))
        return Listed(files, None, len(everything) - len(files))
    if names_an_image(path.name):
        raise CrowError(
            f"{path} is not a folder, but a single image; give a folder, a CSV file "
            "with the column path, or an .npz file"
        )
    root, speller = path.absolute().parent, Speller()
    rows = read_pairs(path, ("path", "path"), names_an_image)
    if not rows:
        raise CrowError(f"{path} lists no images")
    names = sorted({on_disk(root, row, speller) for row in rows})
    return Listed(require_listed(stamp_files(root, names), path))


def encode_new(
    listed: Listed, embedder: Embedder | None, known: Images | None
) -> tuple[Embedded, list[str]]:
    """Return the readable images and their digests. Known content is not encoded again."""
    files, digests = listed.files, listed.digests
    if listed.features is not None:
        return Embedded(files, listed.features, {}), digests
    assert embedder
    have = _features_by_digest(known)
    found = {p: have[d] for p, d in zip(files.paths, digests, strict=True) if d in have}
    skipped, scales = dict(files.ignored), embedder.scales
    if new := listed.to_encode(known):
        encoded = embedder.embed(new, may_be_empty=bool(found))
        found |= zip(encoded.files.paths, encoded.features, strict=True)
        skipped, scales = skipped | encoded.skipped, encoded.scales
    rows = [row for row, path in enumerate(files.paths) if path in found]
    features = np.array([found[files.paths[row]] for row in rows])
    embedded = Embedded(files.take(rows), features, skipped, scales)
    return embedded, [digests[row] for row in rows]


def _features_by_digest(known: Images | None) -> dict[str, Floats]:
    if known is None:
        return {}
    pairs = zip(known.digests, known.features, strict=True)
    return {digest: row for digest, row in pairs if digest and row.any()}


def content_digests(root: Path, paths: Sequence[str]) -> list[str]:
    """Identify each file by its bytes. One that cannot be read gets an empty digest."""

    def digest(path: Path) -> str:
        if not is_file(path) or size_fault(path):
            return ""
        try:
            with path.open("rb") as file:
                return file_digest(file, xxhash.xxh3_128).hexdigest()
        except OSError:
            return ""  # Decoding gives the reason.

    return [digest(root / path) for path in paths]


def new_images(
    paths: Sequence[str],
    digests: Sequence[str],
    features: Floats,
    guesses: Ints,
    confidence: Floats,
    novelty: Floats,
) -> Images:
    """Describe images of the first batch and folder, which nobody has looked at."""
    n = len(paths)
    return Images(
        paths=texts(paths),
        folders=np.zeros(n, np.int64),
        files=texts(paths),
        digests=texts(digests),
        batches=np.ones(n, np.int64),
        features=features,
        groups=guesses,
        guesses=guesses,
        confidence=confidence.astype(np.float32),
        novelty=novelty.astype(float),
        leads=np.zeros(n, np.float32),
        vouched=np.zeros(n, bool),
    )


def check_width(features: Floats, width: int, what: str) -> None:
    if features.shape[1] != width:
        raise CrowError(
            f"{what} {width} features per image, but got {features.shape[1]}; use the "
            "same backbone and weights for all"
        )


def saved_embedder(
    saved: Backbone | None, weights: Path | None, cache: Path, device: Device
) -> Embedder:
    """Encode further images exactly as a model's own were."""
    spec = saved_spec(saved, weights)
    assert saved
    return Embedder(spec, cache, device, saved.precision, saved.scales)


def saved_spec(saved: Backbone | None, weights: Path | None) -> BackboneSpec:
    """A model's backbone. ``weights`` is the user's word that a folder holds it."""
    if saved is None:
        raise CrowError(
            "this model was trained on precomputed features, so it cannot encode "
            "images; give an .npz file with features of the same kind"
        )
    if weights:
        return backbone_spec(saved.name, weights)
    if saved.weights and not Path(saved.weights).is_dir():
        raise CrowError(
            f"the model was made with the weights in {saved.weights}, which is gone; "
            "give their new place with --weights"
        )
    spec = backbone_spec(saved.name, Path(saved.weights) if saved.weights else None)
    if spec.identity == saved.identity:
        return spec
    if saved.weights:
        raise CrowError(
            f"the files in {saved.weights} have changed since the model was made. Train "
            "the model again, or confirm with --weights that they are the same."
        )
    raise CrowError(
        f"{saved.name} stood for other weights or preprocessing when the model was "
        "made; train the model again"
    )
