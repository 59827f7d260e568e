"""Rasa's YAML training data."""

import re
from collections.abc import Iterator

import yaml

from bayesq.files import limits
from bayesq.files.decoding import TextFile
from bayesq.files.failures import FileError
from bayesq.files.shapes import Counted, Record, Table

NAMES = ("text", "label")
# [Paris](city), [Paris]{"entity": "city"} and [Paris][{"entity": "city"}, {"entity": "to"}]
ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\s*\{[^\[\]]+\])")
# Every value stays a string, so that the intents yes and no keep their names.
Loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader


def rasa_table(file: TextFile) -> Table:
    counted = Counted(examples_in(file))
    if not next(counted.records(), None):
        raise FileError(
            "it is YAML with no intent's examples under `nlu`; of YAML, bayesq reads only Rasa's "
            "training data, such as data/nlu.yml"
        )
    format_ = f"Rasa YAML, {file.encoding}"
    return Table(format_, counted.records, counted.progress, names=NAMES, label="label")


def examples_in(file: TextFile) -> list[Record]:
    sections = (nlu for document in _documents(file) for nlu in _under(document, "nlu"))
    return [
        (line, [ENTITY.sub(r"\1", text), intent], problem)
        for section in sections
        for entry in _items(section)
        for intent in _texts(_under(entry, "intent"))[:1]
        for line, text, problem in _examples(entry)
    ]


def _documents(file: TextFile) -> list[yaml.Node]:
    """Nodes, not dictionaries: they keep their lines, and a key that is given twice."""
    blocks, size = [], 0
    for block in file.blocks():
        blocks.append(block)
        if (size := size + len(block)) > limits.YAML:
            raise _too_large()
    text = "".join(blocks)
    try:
        _check_limits(text)
        return list(yaml.compose_all(text, Loader))
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise FileError(f"{line}the YAML is invalid: {error.problem}") from error
    except yaml.YAMLError as error:
        raise FileError("the YAML holds a control character") from error


def _check_limits(text: str) -> None:
    """Comes first, since composing recurses in C, where a deep document would end the process."""
    values = characters = 0
    opened: list[tuple[str | None, int, int]] = []
    anchors: dict[str | None, tuple[int, int]] = {}  # the size of what each one names
    for event in yaml.parse(text, Loader):
        more = 1, 0
        if isinstance(event, yaml.ScalarEvent):
            more = anchors[event.anchor] = 1 + event.value.count("\n"), len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise FileError(f"the YAML's alias *{event.anchor} is undefined, or inside itself")
            more = anchors[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values, characters))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, *before = opened.pop()
            anchors[anchor] = values - before[0], characters - before[1]
        values, characters = values + more[0], characters + more[1]
        if len(opened) > limits.YAML_DEPTH:
            raise FileError(f"the YAML is nested more than {limits.YAML_DEPTH} deep")
        if values > limits.YAML_VALUES or characters > limits.YAML:
            raise _too_large()


def _too_large() -> FileError:
    return FileError(
        f"the YAML is over {limits.in_words(limits.YAML)} or {limits.YAML_VALUES:,} values and "
        "lines, counting what aliases repeat; split it into several files"
    )


def _examples(entry: yaml.Node) -> Iterator[tuple[int, str, str | None]]:
    for examples in _under(entry, "examples"):
        for item in _items(examples):  # the form that allows metadata
            texts = _texts([item, *_under(item, "text")])
            yield item.start_mark.line + 1, "".join(texts[:1]).strip(), None
        if not isinstance(examples, yaml.ScalarNode):
            continue
        first = examples.start_mark.line + 1 + (examples.style == "|")
        for line, text in enumerate(map(str.strip, examples.value.split("\n")), first):
            if examples.style == ">" and " - " in text:
                yield line, text, "`examples: >` joins the examples; write `examples: |`"
            elif text.startswith("-"):
                yield line, text[1:].strip(), None
            elif text:
                yield line, text, "it does not start with a hyphen"


def _under(node: yaml.Node, key: str) -> list[yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return [value for name, value in pairs if name.value == key]


def _items(node: yaml.Node) -> list[yaml.Node]:
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _texts(nodes: list[yaml.Node]) -> list[str]:
    return [node.value for node in nodes if isinstance(node, yaml.ScalarNode)]
