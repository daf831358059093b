"""Download from Hugging Face into its cache, going on from where an earlier run stopped.

`hf_hub_download` alone starts each run from zero, and passes a corrupt file of the right
size. So a checkpoint is fetched here into its documented place in the cache, where that
function then finds it.
"""

import hashlib
import re
from http import HTTPStatus
from pathlib import Path

import huggingface_hub as hub
from tqdm import tqdm

from crowlib.core.locks import holding

# The hub names a large file by its SHA-256, and a small one by git's shorter hash.
LARGE = re.compile(r"[0-9a-f]{64}")


def download(repository: str, name: str) -> Path:
    url = hub.hf_hub_url(repository, name)
    about = hub.get_hf_file_metadata(url, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
    if about.etag and about.size and LARGE.fullmatch(about.etag):
        folder = "--".join(["models", *repository.split("/")])
        blob = Path(hub.constants.HF_HUB_CACHE, folder, "blobs", about.etag)
        blob.parent.mkdir(parents=True, exist_ok=True)
        with holding(blob.parents[1] / ".crow-lock"):
            if not blob.exists():
                _complete(url, blob, about.size, f"{repository}/{name}")
    return Path(hub.hf_hub_download(repository, name))


def _complete(url: str, blob: Path, size: int, title: str) -> None:
    partial = blob.with_suffix(".incomplete")
    partial.touch()
    while (start := partial.stat().st_size) < size:
        try:
            _append_rest(url, partial, size, title)
        except Exception:  # The client's HTTP library is its own affair.
            if partial.stat().st_size <= start:
                raise
        if partial.stat().st_size <= start:
            raise OSError("the server sent only part of the file")
    with partial.open("rb") as file:
        intact = hashlib.file_digest(file, "sha256").hexdigest() == blob.name
    if not intact:
        partial.unlink()
        raise OSError("the file arrived damaged, and was deleted")
    partial.replace(blob)


def _append_rest(url: str, partial: Path, size: int, title: str) -> None:
    headers = {
        "Range": f"bytes={partial.stat().st_size}-",
        "Accept-Encoding": "identity",
    }
    if not hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN and (token := hub.get_token()):
        headers["Authorization"] = f"Bearer {token}"
    timeout = hub.constants.HF_HUB_DOWNLOAD_TIMEOUT
    with hub.get_session().stream(
        "GET", url, headers=headers, follow_redirects=True, timeout=timeout
    ) as response:
        hub.hf_raise_for_status(response)
        resumed = response.status_code == HTTPStatus.PARTIAL_CONTENT
        with (
            partial.open("ab" if resumed else "wb") as file,
            tqdm(
                desc=title,
                total=size,
                initial=file.tell(),
                unit="B",
                unit_scale=True,
                disable=None,
            ) as bar,
        ):
            for block in response.iter_bytes():
                bar.update(file.write(block))
