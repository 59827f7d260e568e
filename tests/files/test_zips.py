import io
import zipfile

import pytest

from bayesq.files import FileError, Question, limits

TABLE, EXAMPLES = "text,label\nlate card,card\n", [("late card", "card")]


def zipped(files, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def test_a_zip_of_one_table_is_that_table(read, save, save_workbook, tmp_path):
    clutter = {"__MACOSX/a/._t.csv": "\0", "a/.DS_Store": "\0", "README.md": "About"}
    clutter["label_config.json"] = "[]"  # doccano's
    assert read(save("t.zip", zipped({"a/t.csv": TABLE, **clutter}))) == EXAMPLES
    save_workbook(Notes=[["a"]], Tickets=[["text", "label"], *EXAMPLES])
    path = save("t.zip", zipped({"t.xlsx": (tmp_path / "book.xlsx").read_bytes()}))
    assert read(path) == read(path, sheet="Tickets") == EXAMPLES


@pytest.mark.parametrize("suffix", ["csv", "txt"])
def test_between_a_zips_tables_the_user_chooses(read, save, suffix):
    path = save("t.zip", zipped({f"a/train.{suffix}": TABLE, f"a/test.{suffix}": "text,label\n"}))
    with pytest.raises(Question, match="name it with --sheet"):
        read(path)
    assert read(path, sheet=f"train.{suffix}") == EXAMPLES


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_zip_of_label_folders_keeps_its_names_however_they_were_packed(read, save, encoding):
    labels = {"A": "账单问题", "B": "物流问题"}
    holes = {key * len(label.encode(encoding)): label for key, label in labels.items()}
    content = zipped({f"tickets/{hole}/1.txt": "some text" for hole in holes})
    for hole, label in holes.items():
        content = content.replace(hole.encode(), label.encode(encoding))
    assert {label for _, label in read(save("t.zip", content))} == set(labels.values())


def test_a_zip_past_a_limit_is_refused(read, save, monkeypatch):
    monkeypatch.setattr(limits, "HARMLESS", limits.MIB)
    monkeypatch.setattr(limits, "ZIP_DIRECTORY", 1000)
    packed = zipped({"t.csv": TABLE * 100})
    for content, message in [
        (zipped({"t.csv": "a\n" * limits.MIB}), "it unpacks to 2 MiB"),
        (zipped({f"{n}.txt": "" for n in range(100)}), "too many files"),
        (zipped({"t.csv": TABLE}, zipfile.ZIP_BZIP2), "other than Deflate"),
        (zipped({"inner.zip": packed}), "a zip inside a zip"),
        (packed[:40] + b"\0" * 9 + packed[49:], "damaged"),
        (zipped({}), "no files"),
    ]:
        with pytest.raises(FileError, match=message):
            read(save("t.zip", content))


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("t.csv", b"%PDF-1.7\n\xe2\xe3", "a PDF"),
        ("t.csv", b"7z\xbc\xaf\x27\x1c\0", "a 7z archive"),
        ("t.tar", b"t.csv".ljust(257, b"\0") + b"ustar\0", "a tar archive"),
        ("t.db", b"SQLite format 3\0", "an SQLite database"),
        ("t.pkl", b"\x80\x04\x95\0", "a Python pickle"),
        ("t.msg", b"\xd0\xcf\x11\xe0", "an Outlook message"),
        ("t.docx", zipped({"word/document.xml": ""}), "a Word document"),
        ("t.xls", b"<html>\n<table><tr><td>text", "HTML"),
        ("export", b'<?xml version="1.0"?>\n<tickets/>', "XML"),
        ("nlu.md", b"## intent:greet\n- hi\n", "Rasa's old Markdown"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named(read, save, name, content, named):
    with pytest.raises(FileError, match=f"it is {named}, which bayesq does not read") as refused:
        read(save(name, content))
    assert "--encoding" not in str(refused.value)
