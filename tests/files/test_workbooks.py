import zipfile
from pathlib import Path

import pytest

from bayesq.files import FileError, limits

TICKETS = [["text", "label"], ["late card", "card"]]


def test_cells_read_as_they_are_shown_and_rows_keep_their_numbers(read, save_workbook):
    def add_error(book):
        book.worksheets()[0].write_formula("C8", "=NA()", None, "#N/A")

    rows = [[], ["Tickets"], ["Text", "Label"], ["a\r\nb", 3.0], [], [404, True], ["c", 2.5], ["d"]]
    assert read(save_workbook(add_error, Tickets=[[None, *row] for row in rows])) == [
        ("a\nb", "3"),
        ("404", "TRUE"),
        ("c", "2.5"),
        (8, "the text or label is a formula's error"),
    ]


def test_a_label_merged_down_belongs_to_each_of_its_rows(read, save_workbook):
    def merge(book):
        book.worksheets()[0].merge_range("B2:B3", "card")

    path = save_workbook(merge, Tickets=[["text", "label"], ["late"], ["lost"], ["other"]])
    assert read(path) == [("late", "card"), ("lost", "card"), (4, "no label")]


def test_the_only_sheet_with_a_table_is_chosen(read, save_workbook):
    path = save_workbook(Notes=[["Exported today"]], Tickets=TICKETS, Empty=[])
    assert read(path) == [("late card", "card")]


def test_between_two_tables_the_user_chooses(read, save_workbook):
    path = save_workbook(March=TICKETS, April=[["text", "label"], ["crash", "bug"]])
    assert read(path, sheet="april") == read(path, sheet="2") == [("crash", "bug")]
    with pytest.raises(FileError, match="'March', 'April'; name it with --sheet"):
        read(path)
    with pytest.raises(FileError, match="--sheet May: there is no such sheet"):
        read(path, sheet="May")


def test_a_workbook_that_is_cut_short_is_refused(read, save, save_workbook):
    content = Path(save_workbook(Tickets=TICKETS)).read_bytes()
    with pytest.raises(FileError, match="it is damaged"):
        read(save("cut.xlsx", content[: len(content) // 2]))


def test_a_stray_cell_in_the_far_corner_is_refused(read, save_workbook):
    path = save_workbook(lambda book: book.worksheets()[0].write("XFD1048576", "x"), T=TICKETS)
    with pytest.raises(FileError, match="too many cells"):
        read(path)


def test_a_zip_bomb_is_refused(read, save_workbook, monkeypatch):
    monkeypatch.setattr(limits, "HARMLESS", limits.MIB)
    path = save_workbook(Tickets=TICKETS)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 8 * limits.MIB)
    with pytest.raises(FileError, match="it unpacks to 8 MiB"):
        read(path)
