"""Fetching a Universal Dependencies treebank: a tagged release of its GitHub repository."""

import re
import shutil
import tempfile
import zipfile
import zlib
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.error import HTTPError
from urllib.request import urlopen

from parser.data.demo import SIZES, demo_lines
from parser.data.releases import LATEST
from parser.data.treebank import DEMO, RELEASE_NOTE
from parser.errors import InputError, RunError
from parser.storage import require_unused

GITHUB = "https://github.com/UniversalDependencies"
NAME = re.compile(r"UD_[A-Za-z_]+-[A-Za-z0-9]+")
RELEASE = re.compile(r"[0-9]+\.[0-9]+")
KEPT = re.compile(r"[\w-]+\.conllu|(README|LICENSE)(\.\w+)?")
TIMEOUT_SECONDS = 60


def download_treebank(name: str, release: str, out: Path, mirror: str | None = None) -> None:
    """Put the treebank's CoNLL-U files, README and licence in `out`, all or nothing."""
    if name != DEMO and not NAME.fullmatch(name):
        raise InputError(f"{name!r} is not a treebank's name, such as UD_English-EWT.")
    release = LATEST if release == "latest" else release
    if not RELEASE.fullmatch(release):
        raise InputError(f"--release is {release!r}, but must be a UD release, such as {LATEST}, or latest.")
    if mirror and not mirror.startswith(("http://", "https://")):
        raise InputError(f"--mirror is {mirror!r}, but must start with http:// or https://.")
    require_unused(out, "Choose another --out.")
    if name == DEMO:
        files = {f"demo-ud-{s}.conllu": ("\n".join(demo_lines(s)) + "\n").encode() for s in SIZES}
    else:
        files = _fetch(f"{(mirror or GITHUB).rstrip('/')}/{name}/archive/refs/tags/r{release}.zip")
        files[RELEASE_NOTE] = f"ud-{release}\n".encode()
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        folder = Path(scratch, "treebank")
        folder.mkdir()
        for file_name, content in files.items():
            (folder / file_name).write_bytes(content)
        folder.replace(out)


def _fetch(url: str) -> dict[str, bytes]:
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response, tempfile.TemporaryFile() as file:
            shutil.copyfileobj(response, file)
            with zipfile.ZipFile(file) as archive:
                paths = [PurePosixPath(name) for name in archive.namelist()]
                wanted = [path for path in paths if len(path.parts) == 2 and KEPT.fullmatch(path.name)]
                files = {path.name: archive.read(str(path)) for path in wanted}
    except (OSError, HTTPException, zipfile.BadZipFile, zlib.error) as error:
        if isinstance(error, HTTPError) and error.code == HTTPStatus.NOT_FOUND:
            advice = f"Check the treebank's name, and --release: the latest is {LATEST}."
            raise InputError(f"{url} does not exist. {advice}") from None
        raise RunError(f"Could not download {url}: {error}") from None
    if not any(name.endswith(".conllu") for name in files):
        raise InputError(f"{url} holds no CoNLL-U files.")
    return files
