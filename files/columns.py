"""Which columns hold the text, the label and the id."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from bayesq.files.failures import FileError
from bayesq.files.shapes import Columns, Key, ReadOptions

# As in "Ticket text" and "工单内容"
QUALIFIER = (
    "(?:ticket|customer|user|issue|case|email|message|review|feedback|support|full|raw|"
    "工单|客户|用户|问题|反馈|评论|评价|留言|消息|邮件|投诉|咨询|新闻|文本|所属)?"
)


@dataclass(frozen=True)
class Role:
    noun: str
    plain_names: tuple[str, ...]  # these win over the usual ones
    usual_names: str

    def candidates(self, names: Sequence[str]) -> list[int]:
        folded = [fold(name) for name in names]
        plain = [index for index, name in enumerate(folded) if name in self.plain_names]
        usual = re.compile(f"{QUALIFIER}(?:{'|'.join(self.plain_names)}|{self.usual_names})s?")
        return plain or [index for index, name in enumerate(folded) if usual.fullmatch(name)]


TEXT = Role(
    "text",
    ("text", "文本"),
    "body|content|message|description|comment|review|sentence|utterance|query|question|feedback|"
    "tweet|document|subject|title|summary|headline|"
    "内容|正文|描述|评论|留言|消息|句子|问题|反馈|标题|主题|摘要|內容|標題",
)
LABEL = Role(
    "label",
    ("label", "标签"),
    "category|categories|class|intent|topic|tag|type|target|sentiment|labelname|"
    "类别|分类|类型|类目|意图|情感|標籤|類別|分類",
)


def fold(name: str) -> str:
    """A name without what people vary in it: case, width, spaces, underscores and hyphens."""
    return re.sub(r"[\s_\-\u200b\ufeff]", "", unicodedata.normalize("NFKC", name)).casefold()


def choose_columns(
    names: Sequence[str], options: ReadOptions, *, labelled: bool, keyed: bool = False
) -> Columns:
    """The columns that the options name, and for the rest those with the usual names."""
    text = [find(names, wanted, "--text-column") for wanted in options.text_columns]
    wanted_label = options.label_column if labelled else None
    label = find(names, wanted_label, "--label-column") if wanted_label else None
    id_ = find(names, options.id_column, "--id-column") if options.id_column else None
    text = text or [_by_usual_name(TEXT, names, taken=[label, id_])]
    if labelled and label is None:
        label = _by_usual_name(LABEL, names, taken=[*text, id_])
    if label in text:
        raise FileError("--text-column and --label-column name the same column")

    def key(index: int) -> Key:
        return names[index] if keyed else index

    return Columns(
        tuple(map(key, text)),
        None if label is None else key(label),
        None if id_ is None else key(id_),
    )


def find(names: Sequence[str], wanted: str, option: str) -> int:
    matches = [index for index, name in enumerate(names) if name == wanted]
    matches = matches or [index for index, name in enumerate(names) if fold(name) == fold(wanted)]
    if len(matches) > 1:
        raise FileError(f"several columns are called {wanted!r}; give {option} a position")
    if matches:
        return matches[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise FileError(f"{option} {wanted}: there is no such column among {_listed(names)}")


def _by_usual_name(role: Role, names: Sequence[str], taken: Sequence[int | None]) -> int:
    found = role.candidates(["" if index in taken else name for index, name in enumerate(names)])
    if len(found) == 1:
        return found[0]
    among = _listed([names[index] for index in found] or names)
    several = " (repeat it to join several)" if role is TEXT else ""
    raise FileError(
        f"cannot tell which of {among} holds the {role.noun}; "
        f"name it with --{role.noun}-column{several}"
    )


def _listed(names: Sequence[str], most: int = 20) -> str:
    return ", ".join(repr(name[:40]) for name in names[:most]) + ", …" * (len(names) > most)
