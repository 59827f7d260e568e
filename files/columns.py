"""Which columns hold the text, the label, the id and the fields: by name, and else by value."""

from collections.abc import Callable, Iterable, Sequence

from bayesq.files.column_names import BOOKKEEPING, LABEL, REMARK, REPLY, SUBJECT, TEXT, fold
from bayesq.files.failures import Choice, FileError, Question, listed, option_for
from bayesq.files.own_files import answer_columns
from bayesq.files.sampling import Column
from bayesq.files.shapes import Columns, Key, ReadOptions, Table

FIELD_PREFIX = "fields."
ENOUGH_TO_JUDGE = 10  # rows


class Chooser:
    """Gives each role the column that the options name, or the only one that fits, or asks."""

    def __init__(self, columns: list[Column], table: Table, *, has_header: bool) -> None:
        self._all, self._free = columns, list(columns)
        self._table, self._has_header = table, has_header

    def choose(self, options: ReadOptions, *, labelled: bool) -> Columns:
        text = [self._named(wanted, "text_columns") for wanted in options.text_columns]
        label = self._given_label(options.label_column, labelled)
        id_ = self._named(options.id_column, "id_column") if options.id_column else None
        given = {wanted: self._named(wanted, "field_columns") for wanted in options.field_columns}
        if label in text or label in given.values():
            other = "--text-column" if label in text else "--field-column"
            raise FileError(f"{other} and --label-column name the same column")
        text = text or [self._only(self._texts(), "text_columns")]
        if labelled and not label:
            label = self._only(self._labels(), "label_column")
        fields: dict[str, Key] = {}
        if [column.name for column in text] == ["text"]:  # as in our requests and sheets
            ours = (column for column in self._free if column.name.startswith(FIELD_PREFIX))
            fields = {column.name.removeprefix(FIELD_PREFIX): column.key for column in ours}
        subject = None if options.no_subject else self._subject(text, given.values())
        if subject:
            fields.setdefault("subject", subject.key)
        for wanted, column in given.items():
            if column is not subject:
                name = column.name if wanted.isdecimal() and column.name else wanted
                fields[name.removeprefix(FIELD_PREFIX)] = column.key
        return Columns(
            tuple(column.key for column in text),
            label.key if label and labelled else None,
            id_.key if id_ else None,
            fields,
        )

    def _given_label(self, wanted: str | None, labelled: bool) -> Column | None:
        """Without labels it only keeps that column from other roles, and may be absent."""
        if wanted and (labelled or self._matching(wanted)):
            return self._named(wanted, "label_column")
        return None

    def _matching(self, wanted: str) -> list[Column]:
        found = [column for column in self._all if column.name == wanted]
        found = found or [column for column in self._all if fold(column.name) == fold(wanted)]
        if not found and wanted.isdecimal() and 1 <= int(wanted[:9]) <= len(self._all):
            return [self._all[int(wanted) - 1]]
        # A path may pick from lists, as in comments.0.body.
        steps = ".".join(step for step in wanted.split(".") if not step.isdecimal())
        if not found and self._table.keyed and any(c.name == steps for c in self._all):
            return [Column(wanted, wanted, [])]
        return found

    def _named(self, wanted: str, setting: str) -> Column:
        found, option = self._matching(wanted), option_for(setting)
        if len(found) > 1:
            message = f"several columns are called {wanted!r}; give {option} a position: "
            choices = self._choices(found)
            raise Question(message + " or ".join(str(c.value) for c in choices), setting, choices)
        if not found and not self._has_header:
            raise FileError(
                f"no column is called {wanted!r}; positions run from 1 to {len(self._all)}"
            )
        if not found:
            names = listed([column.name for column in self._all])
            raise FileError(f"{option} {wanted}: there is no such column among {names}")
        return self._take(found[0])

    def _take(self, column: Column) -> Column:
        self._free = [each for each in self._free if each is not column]
        return column

    def _only(self, found: list[Column], setting: str) -> Column:
        if len(found) == 1:
            return self._take(found[0])
        noun = setting.partition("_")[0]
        if not self._free:
            raise FileError(
                "it has one column, so no labels; put a tab between each text and its label, "
                "or name what separates them with --separator"
                if len(self._all) == 1 and noun == "label"
                else f"no column is left for the {noun}; check the options that name columns"
            )
        found = found or _narrowed(self._free, lambda column: bool(column.counts))
        names = [column.name or f"column {self._all.index(column) + 1}" for column in found]
        doubt = f"which of {listed(names)}" if len(found) > 1 else f"whether {listed(names)}"
        how = "name it" if self._has_header else "give its position"
        several = " (repeat it to join several)" if noun == "text" else ""
        raise Question(
            f"cannot tell {doubt} holds the {noun}; {how} with {option_for(setting)}{several}",
            setting,
            self._choices(found),
        )

    def _choices(self, columns: list[Column]) -> list[Choice]:
        def value(column: Column) -> str:
            is_clear = self._has_header and column.name and self._matching(column.name) == [column]
            return column.name if is_clear else str(self._all.index(column) + 1)

        return [Choice(value(column), listed(list(column.counts), 3)) for column in columns]

    def _texts(self) -> list[Column]:
        if plain := self._with_name(TEXT.is_plain, among=self._with_name(TEXT.is_usual)):
            return _narrowed(plain, _is_filled)
        others = [column for column in self._free if not LABEL.is_usual(self._base(column))]
        prose = [column for column in others if column.is_prose]
        subjects = self._with_name(SUBJECT.is_usual)
        unnamed = [column for column in prose if column not in subjects]
        if bodies := self._bodies(prose, subjects):
            return bodies
        if subjects:  # of a title and a summary, the longer is the body
            longest = max(subjects, key=lambda column: column.length)
            longer = [column for column in unnamed if column.length > longest.length]
            hinted = [column for column in longer if TEXT.is_hinted(self._base(column))]
            return hinted or [longest, *longer]
        others = _narrowed(others or self._free, _is_filled)
        others = _narrowed(others, lambda column: not column.is_numeric)
        others = _narrowed(others, lambda column: column.is_prose)
        others = _narrowed(others, lambda column: TEXT.is_hinted(self._base(column)))
        others = _narrowed(others, lambda column: not column.recurs)
        if len(others) == len(self._free) == 2 and not self._has_header:
            label, text = sorted(others, key=lambda column: sum(map(len, column.counts)))
            if len(label.counts) <= len(text.counts) + 1:
                return [text]
        return others

    def _bodies(self, prose: list[Column], subjects: list[Column]) -> list[Column]:
        """Those with a text's usual name, and the sentences that put them in doubt."""
        written = [column for column in prose if column.is_mostly_filled]
        titles = [column for column in written if column in subjects]
        # "Comments" may be a count, and "Feedback" a status.
        possible = [
            c for c in self._free if not c.is_numeric and (c.is_prose or not (titles and c.recurs))
        ]
        bodies = _narrowed(self._with_name(TEXT.is_usual, among=possible), _is_filled)
        bodies = _narrowed(bodies, lambda column: column.is_prose)
        if not bodies:
            return []
        rivals = [column for column in written if column not in bodies]
        body = bodies[0]
        if body.counts and REMARK.fullmatch(fold(self._base(body))):
            return bodies + [c for c in rivals if not c.recurs and not REPLY.search(fold(c.name))]
        if any(column in written for column in bodies):
            return bodies
        are_codes = not body.is_prose and body.counts.total() >= ENOUGH_TO_JUDGE
        return bodies + [column for column in rivals if are_codes or column not in titles]

    def _labels(self) -> list[Column]:
        if own := self._table.label:
            found = [column for column in self._free if column.name.partition(".")[0] == own]
            answers = answer_columns(self._free)[-1:]  # to tasks that nobody annotated
            return list(filter(_is_filled, found)) or answers or found
        plain = self._with_name(LABEL.is_plain)
        if any(map(_is_filled, plain)):
            return _narrowed(plain, _is_filled)
        fitting = [
            column
            for column in self._free
            if column.recurs and column.varies and not column.is_dates
        ]
        unnamed = [c for c in fitting if not BOOKKEEPING.search(fold(self._base(c)))]
        named = self._with_name(LABEL.is_usual, among=list(filter(_is_filled, self._free)))
        if named:
            named = _narrowed(named, lambda column: column.varies)
            named = _narrowed(named, lambda column: column.recurs)
            if not any(column in fitting and column.is_mostly_filled for column in named):
                named += [column for column in unnamed if column not in named]
            named += [c for c in fitting if c not in named and self._is_rival(c, named[0])]
            return _one_per_meaning(named)
        if plain:
            return plain
        if len(self._free) == 1:
            [last] = self._free
            is_rare = len(last.sample) < ENOUGH_TO_JUDGE or len(last.counts) < last.counts.total()
            is_pair = is_rare and not self._has_header  # of a text and a label that seldom recurs
            return [last] if last.recurs or is_pair or LABEL.is_hinted(last.name) else []
        if not unnamed:
            return []
        return _one_per_meaning(fitting)

    def _is_rival(self, column: Column, label: Column) -> bool:
        """As "Group name" is to "Type". A sparse one counts if it may hold corrections."""
        name = fold(self._base(column)).removesuffix("name").removesuffix("id")
        return (
            LABEL.is_hinted(name)
            and not BOOKKEEPING.search(name)
            and len(self._path(column)) <= len(self._path(label))
            and (column.is_mostly_filled or not column.counts.keys().isdisjoint(label.counts))
            and not column.says_the_same_as(label)
        )

    def _subject(self, text: list[Column], given: Iterable[Column]) -> Column | None:
        """None where the text is a subject itself, or has one joined to it."""
        if any(SUBJECT.is_plain(self._base(column)) for column in text):
            return None
        found = self._with_name(SUBJECT.is_usual, among=[*given, *self._free])
        found = _narrowed(found, lambda column: not column.recurs)
        found = _narrowed(found, lambda column: SUBJECT.is_plain(self._base(column)))
        shortest = min(found, key=lambda column: column.length, default=None)
        named = [column for column in text if SUBJECT.is_usual(self._base(column))]
        if shortest and any(column.length < shortest.length for column in named):
            return None
        return shortest

    def _with_name(
        self, fits: Callable[[str], bool], among: Sequence[Column] | None = None
    ) -> list[Column]:
        """Of nested values, only those that lie least deep."""
        found = [c for c in (self._free if among is None else among) if fits(self._base(c))]
        least = min((len(self._path(column)) for column in found), default=0)
        return [column for column in found if len(self._path(column)) == least]

    def _path(self, column: Column) -> list[str]:
        """An object's name stands for the object, as in group.name."""
        return column.name.removesuffix(".name").split(".") if self._table.keyed else [column.name]

    def _base(self, column: Column) -> str:
        return self._path(column)[-1]


def _is_filled(column: Column) -> bool:
    return bool(column.counts)


def _narrowed(columns: list[Column], fits: Callable[[Column], bool]) -> list[Column]:
    """Those that fit, or all if none does."""
    return list(filter(fits, columns)) or columns


def _one_per_meaning(columns: list[Column]) -> list[Column]:
    """Of a label's code and its name, the name."""
    codes = [column for column in columns if column.is_numeric]
    names = [column for column in columns if column not in codes]
    for code in codes:
        if same := [name for name in names if name.says_the_same_as(code)]:
            return [column for column in columns if column is not code and column not in same[1:]]
    return columns
