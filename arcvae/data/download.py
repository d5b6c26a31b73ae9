"""Pinned downloads into the user's cache."""

import hashlib
import sys
from pathlib import Path

import pooch

from arcvae.data.registry import Release
from arcvae.runtime.errors import ArcvaeError
from arcvae.runtime.files import atomically

BASE_URL = "https://raw.githubusercontent.com/UniversalDependencies"


def cache_folder() -> Path:
    return Path(pooch.os_cache("arcvae")) / "treebanks"


def blob_hash(content: bytes) -> str:
    """Git's hash of a file. A commit lists it for every file, so a pin can be checked with `git ls-tree`."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def download(release: Release) -> Path:
    """Fetch every part. The folder enters the cache only when all of them are sound."""
    folder = cache_folder() / release.folder
    print(f"downloading {release.repository} ({release.licence}; {release.credit})", file=sys.stderr)
    with atomically(folder) as scratch:
        scratch.mkdir()
        for part, expected in release.blobs.items():
            file = scratch / f"{release.stem}-ud-{part}.conllu"
            url = f"{BASE_URL}/{release.repository}/{release.commit}/{file.name}"
            try:
                pooch.HTTPDownloader(timeout=15)(url, str(file), None)
                cause = None if blob_hash(file.read_bytes()) == expected else "it has the wrong hash"
            except OSError as error:
                cause = type(error).__name__
            if cause:
                raise ArcvaeError(
                    f"could not download {url} ({cause}); put the treebank's .conllu files in {folder}, "
                    f"or set ARCVAE_DATA to a folder that holds {release.folder}"
                )
    return folder
