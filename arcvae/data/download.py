"""Downloads of treebanks into the user's cache."""

import hashlib
import zipfile
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import lazy_loader

from arcvae.data.registry import Release, Repository
from arcvae.runtime.errors import ArcvaeError, say
from arcvae.runtime.files import atomically

pooch = lazy_loader.load("pooch")  # a machine that only trains on generated data need not have it

BASE_URL = "https://raw.githubusercontent.com/UniversalDependencies"
ARCHIVE_URL = "https://github.com/UniversalDependencies"
RETRIES = 2
TIMEOUT = 15  # seconds without an answer


def cache_folder() -> Path:
    return Path(pooch.os_cache("arcvae")) / "treebanks"


def blob_hash(content: bytes) -> str:
    """Git's hash of a file. A commit lists it for every file, so a pin can be checked with `git ls-tree`."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def download(release: Release) -> Path:
    """Fetch every part. The folder enters the cache only when all of them are sound."""
    folder = cache_folder() / release.folder
    if not release.commit:
        remedy = f"docs/reference/data.md says how to make its files, which go in {folder}"
        raise ArcvaeError(f"{release.repository} cannot be downloaded; {remedy}")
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
                raise _failure(source.get_url(name), error, folder) from None
    return folder


def download_repository(repository: Repository) -> Path:
    """Fetch the archive of a release's tag, and keep its treebank files, its README and its licence."""
    folder = cache_folder() / repository.folder
    address = f"{ARCHIVE_URL}/{repository.name}/archive/refs/tags/"
    archive = f"r{repository.version}.zip"
    say(f"downloading {repository.name} of UD {repository.version}; its licence and credits will be in {folder}")
    with atomically(folder) as scratch:
        scratch.mkdir()
        source = pooch.create(scratch, address, registry={archive: None}, retry_if_failed=RETRIES)
        try:
            source.fetch(archive, downloader=pooch.HTTPDownloader(timeout=TIMEOUT))
            _unpack(scratch / archive, scratch)
        except (OSError, ValueError, zipfile.BadZipFile) as error:
            raise _failure(source.get_url(archive), error, folder) from None
        (scratch / archive).unlink()
    return folder


def _unpack(archive: Path, folder: Path) -> None:
    """The files at the top of the repository. Its folders hold drafts that are not part of the release."""
    with zipfile.ZipFile(archive) as files:
        for member in files.namelist():
            path = PurePosixPath(member)
            is_wanted = path.suffix == ".conllu" or path.stem in ("README", "LICENSE")
            if is_wanted and len(path.parts) == 2:
                (folder / path.name).write_bytes(files.read(member))


def _failure(address: str, error: Exception, folder: Path) -> ArcvaeError:
    return ArcvaeError(
        f"could not download {address} ({_cause(error)}); put the treebank's .conllu files "
        f"in {folder}, or set ARCVAE_DATA to a folder that holds {folder.name}"
    )


def _fetch_checked(expected: str, url: str, file: str, source: Any) -> None:
    """Pooch does not know Git's kind of hash. It tries again after a ValueError, as after a failed request."""
    pooch.HTTPDownloader(timeout=TIMEOUT)(url, file, source)
    if blob_hash(Path(file).read_bytes()) != expected:
        raise ValueError("it has the wrong hash")


def _cause(error: Exception) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"HTTP {response.status_code} {response.reason}"
    return (error.strerror or type(error).__name__) if isinstance(error, OSError) else str(error)
