import numpy as np
import pytest
from PIL import Image

from crowlib.data import emoji


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("emoji")
    emoji.render(folder)
    return folder


def listing(folder):
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*.png"))


def test_every_domain_has_the_same_500_emoji_in_16_classes(root):
    first, *others = (listing(root / domain) for domain in emoji.DOMAINS)
    assert len(first) == 500
    assert others == [first, first]
    assert sorted({path.split("/")[0] for path in first}) == list(emoji.CLASSES)
    assert {"fruit/1f34e.png", "heart/2764.png", "mammal/1f415.png"} <= set(first)


@pytest.mark.parametrize("domain", emoji.DOMAINS)
def test_drawings_are_distinct_opaque_and_on_white(root, domain):
    files = sorted((root / domain).rglob("*.png"))
    images = np.stack([np.asarray(Image.open(file).convert("RGBA")) for file in files])
    assert images.shape[1:] == (224, 224, 4)
    assert (images[..., 3] == 255).all()
    assert (np.median(images[:, 0, 0], axis=0) == 255).all()
    assert len({image.tobytes() for image in images}) == len(files)
