"""Pinned downloads into the user's cache."""

import hashlib
from functools import partial
from pathlib import Path

import pooch

from arcvae.data.registry import Release
from arcvae.runtime.errors import ArcvaeError, say
from arcvae.runtime.files import atomically

BASE_URL = "https://raw.githubusercontent.com/UniversalDependencies"
RETRIES = 2


def cache_folder() -> Path:
    return Path(pooch.os_cache("arcvae")) / "treebanks"


def blob_hash(content: bytes) -> str:
    """Git's hash of a file. A commit lists it for every file, so a pin can be checked with `git ls-tree`."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def download(release: Release) -> Path:
    """Fetch every part. The folder enters the cache only when all of them are sound."""
    folder = cache_folder() / release.folder
    address = f"{BASE_URL}/{release.repository}/{release.commit}/"
    hashes = {f"{release.stem}-ud-{part}.conllu": blob for part, blob in release.blobs.items()}
    say(f"downloading {release.repository} ({release.licence}; {release.credit})")
    with atomically(folder) as scratch:
        scratch.mkdir()
        source = pooch.create(scratch, address, registry=dict.fromkeys(hashes), retry_if_failed=RETRIES)
        for name, expected in hashes.items():
            try:
                source.fetch(name, downloader=partial(_fetch_checked, expected))
            except (OSError, ValueError) as error:
                raise ArcvaeError(
                    f"could not download {source.get_url(name)} ({_cause(error)}); put the treebank's .conllu files "
                    f"in {folder}, or set ARCVAE_DATA to a folder that holds {release.folder}"
                ) from None
    return folder


def _fetch_checked(expected: str, url: str, file: str, source: pooch.Pooch) -> None:
    """Pooch does not know Git's kind of hash. It tries again after a ValueError, as after a failed request."""
    pooch.HTTPDownloader(timeout=15)(url, file, source)
    if blob_hash(Path(file).read_bytes()) != expected:
        raise ValueError("it has the wrong hash")


def _cause(error: OSError | ValueError) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"HTTP {response.status_code} {response.reason}"
    return (error.strerror or type(error).__name__) if isinstance(error, OSError) else str(error)
