"""Choosing among a workbook's sheets, a zip's files or a document's lists."""

from collections.abc import Sequence

from bayesq.files.column_names import fold
from bayesq.files.failures import Choice, FileError, Question, listed


def chosen_part(names: Sequence[str], wanted: str | None, noun: str) -> str:
    if not wanted and len(names) == 1:
        return names[0]
    if not wanted:
        message = f"cannot tell which {noun} to read of {listed(names)}; name it with --sheet"
        raise Question(message, "sheet", map(Choice, names[:1000]))
    found = [name for name in names if name == wanted]
    found = found or [name for name in names if fold(name) == fold(wanted)]
    found = found or [name for name in names if name.endswith(f"/{wanted}")]
    found = found or [name for position, name in enumerate(names, 1) if str(position) == wanted]
    if not found:
        raise FileError(f"--sheet {wanted}: there is no such {noun} among {listed(names)}")
    return chosen_part(found, None, noun)
