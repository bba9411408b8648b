"""A checksum inside each safetensors file. The format has none, so a changed byte would load as a weight."""

import json
import mmap
import re
import zlib
from pathlib import Path

from parser.errors import DamageError

UNSEALED = {"crc32": "00000000"}  # the metadata to save with, for `sealed` to fill in
SEAL = re.compile(rb'"crc32":"([^"]{8})"')
HEADER_START = 8  # after the header's length


def sealed(content: bytes) -> bytes:
    """Its metadata is sorted too, since safetensors writes it in any order."""
    end = HEADER_START + int.from_bytes(content[:HEADER_START], "little")
    header, tensors = json.loads(content[HEADER_START:end]), memoryview(content)[end:]
    header["__metadata__"] = dict(sorted(header["__metadata__"].items()))
    text = json.dumps(header, separators=(",", ":"), ensure_ascii=False).encode()
    blank = content[:HEADER_START] + text.ljust(end - HEADER_START)
    return b"".join([SEAL.sub(b'"crc32":"%08x"' % zlib.crc32(tensors, zlib.crc32(blank)), blank), tensors])


def is_intact(content: bytes | mmap.mmap) -> bool:
    """A file from a release that wrote no checksum need only be as long as its header says."""
    end = HEADER_START + int.from_bytes(content[:HEADER_START], "little")
    header = content[:end] if end <= len(content) else b""
    if seal := SEAL.search(header):
        blank = header[: seal.start(1)] + UNSEALED["crc32"].encode() + header[seal.end(1) :]
        with memoryview(content) as view:
            return b"%08x" % zlib.crc32(view[end:], zlib.crc32(blank)) == seal[1]
    try:
        tensors = json.loads(header[HEADER_START:]).values()
        return end + max(each["data_offsets"][1] for each in tensors if "shape" in each) == len(content)
    except (ValueError, KeyError):
        return False


def is_intact_file(path: Path) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return is_intact(content)


def require_intact_file(path: Path) -> None:
    if not is_intact_file(path):
        fault = "damaged: it was cut short, or has changed" if path.exists() else "missing"
        raise DamageError(f"{path} is {fault}.")
