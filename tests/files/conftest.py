import io

import pytest
import xlsxwriter

from bayesq.files import ReadOptions, open_source


@pytest.fixture
def save(tmp_path):
    """Write text or bytes under a scratch folder, and give the path."""

    def save(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return str(path)

    return save


@pytest.fixture
def save_workbook(save):
    """Write sheets of rows as xlsx. `finish` may change the workbook before it is closed."""

    def save_workbook(finish=lambda book: None, **sheets):
        content = io.BytesIO()
        with xlsxwriter.Workbook(content, {"default_date_format": "yyyy-mm-dd"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for index, row in enumerate(rows):
                    sheet.write_row(index, 0, row)
            finish(book)
        return save("book.xlsx", content.getvalue())

    return save_workbook


@pytest.fixture(scope="session")
def rows():
    def rows(path, labelled=True, **options):
        with open_source(str(path), ReadOptions(**options), labelled=labelled) as source:
            return list(source)

    return rows


@pytest.fixture(scope="session")
def read(rows):
    """A file's rows as (text, label), or as (place, problem) where one is skipped."""

    def read(path, labelled=True, **options):
        found = rows(path, labelled, **options)
        return [(r.place, r.problem) if r.problem else (r.text, r.label) for r in found]

    return read
