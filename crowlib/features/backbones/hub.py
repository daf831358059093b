"""Download from Hugging Face into its cache, going on from where an earlier run stopped.

Its client retries a few times, and then deletes what it has. So a checkpoint is fetched
here into the client's own place for it, where the client then finds it.
"""

import hashlib
import re
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub.file_download import http_get, repo_folder_name
from huggingface_hub.utils import build_hf_headers

from crowlib.core.locks import holding

# The hub names a large file by its SHA-256, and a small one by git's shorter hash.
LARGE = re.compile(r"[0-9a-f]{64}")


def download(repository: str, name: str) -> Path:
    url = hub.hf_hub_url(repository, name)
    about = hub.get_hf_file_metadata(url, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
    if about.etag and about.size and LARGE.fullmatch(about.etag):
        folder = repo_folder_name(repo_id=repository, repo_type="model")
        blob = Path(hub.constants.HF_HUB_CACHE, folder, "blobs", about.etag)
        blob.parent.mkdir(parents=True, exist_ok=True)
        with holding(blob.parents[1] / ".crow-lock"):
            if not blob.exists():
                _complete(url, blob, about.size, f"{repository}/{name}")
    return Path(hub.hf_hub_download(repository, name))


def _complete(url: str, blob: Path, size: int, title: str) -> None:
    partial = blob.with_suffix(".incomplete")
    with partial.open("ab") as file:
        if file.tell() < size:
            http_get(
                url,
                file,
                resume_size=file.tell(),
                headers=build_hf_headers(),
                expected_size=size,
                displayed_filename=title,
            )
    with partial.open("rb") as file:
        intact = hashlib.file_digest(file, "sha256").hexdigest() == blob.name
    if not intact:
        partial.unlink()
        raise OSError("the file arrived damaged, and was deleted")
    partial.replace(blob)
