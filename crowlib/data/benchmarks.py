"""The data sets that are known by name.

The addresses, checksums and sizes come from public code and listings. None has been
checked against the real servers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files

from crowlib.data import emoji


@dataclass(frozen=True)
class RemoteFile:
    """A published file. Without a ``url`` it has to be fetched by hand."""

    name: str
    url: str | None = None
    md5: str | None = None


@dataclass(frozen=True)
class Archive:
    """An archive that unpacks to ``[<top>/]<domain>/``.

    Attributes
    ----------
    gigabytes : roughly its size, packed or unpacked, as images hardly compress
    lists : ``path index`` files that together say which of its images are in use
    """

    file: RemoteFile
    domains: Sequence[str]
    gigabytes: float
    top: str = ""
    lists: Sequence[RemoteFile] = ()


@dataclass(frozen=True)
class Benchmark:
    """Defaults for a data set. ``pairs`` is every ordered pair unless it is given.

    Attributes
    ----------
    classes : in the benchmark's own order; the last ones are the unseen
    n_images : the published size of each domain
    folder : its place under ``data_dir``, if that is not its name
    """

    domains: Sequence[str]
    classes: Sequence[str]
    splits: Sequence[str]
    pairs: Sequence[tuple[str, str]] | None = None
    unida_order: Sequence[str] | None = None
    n_images: Mapping[str, int] = field(default_factory=dict)
    archives: Sequence[Archive] = ()
    folder: str | None = None

    def archive_of(self, domain: str) -> Archive | None:
        return next((a for a in self.archives if domain in a.domains), None)


def _classes(name: str) -> list[str]:
    return files(__package__).joinpath("classes", f"{name}.txt").read_text().split()


def _visda(domain: str, gigabytes: float) -> Archive:
    url = f"http://csr.bu.edu/ftp/visda17/clf/{domain}.tar"
    return Archive(RemoteFile(f"{domain}.tar", url), [domain], gigabytes)


def _domainnet(domain: str, gigabytes: float, *md5s: str) -> Archive:
    """Describe a domain's archive, and the lists that leave out its duplicates."""
    site = "http://csr.bu.edu/ftp/visda/2019/multi-source"
    paths = (
        f"groundtruth/{domain}.zip" if domain == "painting" else f"{domain}.zip",
        f"domainnet/txt/{domain}_train.txt",
        f"domainnet/txt/{domain}_test.txt",
    )
    images, *lists = (
        RemoteFile(path.rpartition("/")[2], f"{site}/{path}", md5)
        for path, md5 in zip(paths, md5s, strict=True)
    )
    return Archive(images, [domain], gigabytes, lists=lists)


_OFFICE_SHARED = (
    "back_pack bike calculator headphones keyboard laptop_computer monitor mouse mug "
    "projector"
).split()
_OFFICE_SOURCE_PRIVATE = (
    "bike_helmet bookcase bottle desk_chair desk_lamp desktop_computer file_cabinet "
    "letter_tray mobile_phone paper_notebook"
).split()
_OFFICE_TARGET_PRIVATE = (
    "pen phone printer punchers ring_binder ruler scissors speaker stapler "
    "tape_dispenser trash_can"
).split()
_OFFICE = _OFFICE_SHARED + _OFFICE_SOURCE_PRIVATE + _OFFICE_TARGET_PRIVATE
_OFFICE_IMAGES = {"amazon": 2817, "dslr": 498, "webcam": 795}
_OFFICE_HOME_IMAGES = {
    "Art": 2427,
    "Clipart": 4365,
    "Product": 4439,
    "Real World": 4357,
}
_DOMAINNET_IMAGES = {
    "painting": 72266,
    "real": 172947,
    "sketch": 69128,
    "quickdraw": 172500,
}
_DOMAINNET_ARCHIVES = [
    _domainnet(
        "painting",
        3.7,
        "1ae32cdb4f98fe7ab5eb0a351768abfd",
        "7db0e7ca73ad9982f6e1f7f3ef372c0a",
        "232b35dc53f26d414686ae579e38d9b5",
    ),
    _domainnet(
        "real",
        6.0,
        "dcc47055e8935767784b7162e7c7cca6",
        "8ebf02c2075fadd564705f0dc7cd6291",
        "6098816791c3ebed543c71ffa11b9054",
    ),
    _domainnet(
        "sketch",
        2.6,
        "658d8009644040ff7ce30bb2e820850f",
        "1233bd18aa9a8a200bf4cecf1c34ef3e",
        "d8a222e4672cfd585298aa14d02ea441",
    ),
    _domainnet(
        "quickdraw",
        0.5,
        "bdc1b6f09f277da1a263389efe0c7a66",
        "b732ced3939ac8efdd8c0a889dca56cc",
        "c1a828fdfe216fb109f1c0083a252c6f",
    ),
]

BENCHMARKS = {
    "emoji": Benchmark(
        list(emoji.DOMAINS), sorted(emoji.CLASSES), ["11/5", "8/8", "5/11"]
    ),
    "office31": Benchmark(
        list(_OFFICE_IMAGES),
        sorted(_OFFICE),
        ["21/10", "16/15", "10/21"],
        unida_order=_OFFICE,
        n_images=_OFFICE_IMAGES,
        archives=[
            Archive(
                RemoteFile("domain_adaptation_images.tar.gz"), list(_OFFICE_IMAGES), 0.1
            )
        ],
    ),
    "officehome": Benchmark(
        list(_OFFICE_HOME_IMAGES),
        _classes("officehome"),
        ["45/20", "33/32", "20/45"],
        n_images=_OFFICE_HOME_IMAGES,
        archives=[
            Archive(
                RemoteFile(
                    "OfficeHomeDataset_10072016.zip",
                    md5="b1c14819770c4448fd5b6d931031c91c",
                ),
                list(_OFFICE_HOME_IMAGES),
                1.2,
                top="OfficeHomeDataset_10072016",
            )
        ],
    ),
    "visda": Benchmark(
        ["train", "validation"],
        _classes("visda"),
        ["8/4", "6/6", "4/8"],
        pairs=[("train", "validation")],
        n_images={"train": 152397, "validation": 55388},
        archives=[_visda("train", 7.7), _visda("validation", 1.0)],
    ),
    "domainnet": Benchmark(
        ["painting", "real", "sketch"],
        _classes("domainnet"),
        ["240/105", "173/172", "105/240"],
        n_images=_DOMAINNET_IMAGES,
        archives=_DOMAINNET_ARCHIVES,
    ),
    "quickdraw": Benchmark(
        ["sketch", "quickdraw"],
        _classes("domainnet"),
        ["173/172"],
        pairs=[("sketch", "quickdraw")],
        n_images=_DOMAINNET_IMAGES,
        archives=_DOMAINNET_ARCHIVES,
        folder="domainnet",
    ),
}
