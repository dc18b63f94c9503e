"""JSON documents and CSV tables."""

import csv

import numpy as np
import pytest

from napari_hetero.core import InputError
from napari_hetero.io import documents, tables


class Note(documents.Document):
    kind: str = "note"
    version: int = 2
    values: list[float]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_document_comes_back_however_an_editor_saved_it(tmp_path, encoding):
    note = Note(values=[0.1, 1e-300, np.inf])
    documents.save_document(path := tmp_path / "a.json", note)
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert documents.load_document(path, Note) == note
    with pytest.raises(InputError, match="exists"):
        documents.save_document(path, note)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"kind": "note", "vers', "damaged"),
        ("[" * 100_000, "damaged"),
        ("[1]", "not a note file"),
        ('{"kind": "model", "version": 1}', "its kind is 'model'"),
        ('{"kind": "note"}', "no version"),
        ('{"kind": "note", "version": 3, "new": 1}', "newer version"),
        ('{"kind": "note", "version": 2, "values": ["x"]}', r"damaged \(values.0"),
    ],
    ids=lambda value: value[:20],
)
def test_the_cause_is_named(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        documents.load_document(tmp_path / "a.json", Note)


def test_missing_and_oversized_documents(tmp_path):
    with pytest.raises(InputError, match="Cannot read"):
        documents.load_document(tmp_path / "a.json", Note)
    with (tmp_path / "a.json").open("wb") as file:
        file.truncate(documents.MOST_BYTES + 1)
    with pytest.raises(InputError, match="too large"):
        documents.load_document(tmp_path / "a.json", Note)


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    rows = [["=1+1", "-a", " @b", 'é, "c"\n'], [-3, np.float32(-0.1), np.nan, None]]
    tables.write_csv(tmp_path / "a.csv", ["+a", "σ", "-1e-3", "d"], rows)
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["'+a", "σ", "-1e-3", "d"],
            ["'=1+1", "'-a", "' @b", 'é, "c"\n'],
            ["-3", "-0.1", "", ""],
        ]
