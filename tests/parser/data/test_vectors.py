import gzip
import hashlib

import numpy as np
import pytest

from parser.data.vectors import read_vectors
from parser.errors import InputError
from tests.support import INPUTS

TEXT = "2 2\ntide 0.5 1\nzoë -1 2e0\n"


def read(path):
    vectors = read_vectors(path, 100, ())
    return dict(zip(vectors.keys, np.round(vectors.table.astype(float), 4).tolist(), strict=True))


def test_a_file_with_a_header():
    expected = {"tide": [0.1, 0.2, 0.3], "\u00a0": [0.4, 0.5, 0.6], "nets": [-0.01, 0, 1]}
    assert read(INPUTS / "vectors-with-header.vec") == expected


def test_a_file_without_a_header():
    expected = {"tide": [0.1, 0.2, 0.3], "sea birds": [0.4, 0.5, 0.6], "1984": [0.7, 0.8, 0.9]}
    assert read(INPUTS / "vectors-no-header.txt") == expected


def test_a_first_key_that_ends_in_a_number_does_not_set_the_width(tmp_path):
    (tmp_path / "v").write_text("route 66 1.0 2.0\n. . . 3 4\nb 5 6\n")
    assert read(tmp_path / "v") == {"route 66": [1, 2], ". . .": [3, 4], "b": [5, 6]}


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace(" ", "\t"),
        TEXT + "\n\n",
        TEXT.strip(),
        TEXT.replace("ë", "e\u0308"),
    ],
)
def test_a_file_saved_another_way_reads_the_same_gzipped_or_not(tmp_path, text):
    (tmp_path / "v.vec").write_bytes(text.encode())
    (tmp_path / "v.vec.gz").write_bytes(gzip.compress(text.encode()))
    assert read(tmp_path / "v.vec") == read(tmp_path / "v.vec.gz") == {"tide": [0.5, 1], "zoë": [-1, 2]}
    assert read_vectors(tmp_path / "v.vec.gz", 1, ()).sha256 == hashlib.sha256(text.encode()).hexdigest()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("v", b"2 2\na 1 2\nb 0.1 0.2 0.3\n", "line 3: expected a word and 2 values"),
        ("v", b"2 2\na 1 2\nb 1 2 3\n", "line 3: expected a word and 2 values"),
        ("v", b"2 2\na 1 2\nb 1 0,5\n", "line 3: '0,5' is not a number"),
        ("v", b"2 2\na 1 2\nb 1 nan\n", "line 3: a value is not finite"),
        ("v", TEXT.replace("zoë", "zoës").encode("latin-1"), "line 3: not UTF-8"),
        ("v", b"1 2\na " + np.float32([-0.3, 0.7]).tobytes(), "Binary"),
        ("v", gzip.compress(TEXT.encode(), mtime=0), "must end in .gz"),
        ("v.gz", gzip.compress(TEXT.encode(), mtime=0)[:-9], "not a whole gzip file"),
        ("v", b"", "no vectors"),
        ("v", b"3 2\na 1 2\nb 1 2\n", "holds 2 vectors, but its header says 3. Download it again"),
    ],
)
def test_faults_are_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / name)


def test_a_few_keys_that_end_in_a_number_are_skipped_and_counted_but_many_are_a_fault(tmp_path, caplog):
    def with_such_rows(count):
        rows = [f"r$ 0.{n:03} 0.5 1.0" if 0 < n <= count else f"w{n} 0.5 1.0" for n in range(1000)]
        (tmp_path / "v").write_text("\n".join(["1000 2", *rows]))
        return read_vectors(tmp_path / "v", 1000, ())

    assert len(with_such_rows(3).keys) == 997
    assert "skipped 3 of 1000 rows, whose key ends in a number" in caplog.text
    with pytest.raises(InputError, match="line 3: expected a word and 2 values"):
        with_such_rows(50)


def test_a_short_row_is_refused_even_if_it_would_not_be_kept(cli):
    arguments = [
        "--treebank",
        "demo",
        "--vectors",
        INPUTS / "vectors-short-row.vec",
        "--set",
        "keep_vectors=1",
    ]
    assert cli("train", "--out", "m", *arguments).refused("vectors-short-row.vec, line 3")
    assert cli("sweep", *arguments).refused("vectors-short-row.vec, line 3")
