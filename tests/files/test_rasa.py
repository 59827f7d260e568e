import pytest

from bayesq.files import FileError, limits

NLU = """\
version: "3.1"
nlu:
- intent: no
  examples: |
    - nope 😀
    - fly to [Paris](city) or [NY]{"entity": "city", "value": "New York"}

    - [a][{"entity": "x"}, {"entity": "y"}] list [in brackets]
    stray words
- synonym: credit
  examples: |
    - credit card
- lookup: cities
  examples: |
    - Paris
- intent: faq/hours
  metadata: {mood: calm}
  examples:
  - text: |
      几点开门
    metadata: {mood: calm}
responses:
  utter_hours:
  - text: At nine.
"""
EXAMPLES = [
    ("nope 😀", "no"),
    ("fly to Paris or NY", "no"),
    ("a list [in brackets]", "no"),
    (9, "it does not start with a hyphen"),
    ("几点开门", "faq/hours"),
]
MORE = "nlu:\n- intent: bye\n  examples: |\n    - bye\n"


@pytest.mark.parametrize("name", ["nlu.yml", "piped"])
def test_only_intents_examples_are_read_and_without_entity_marks(read, save, name):
    assert read(save(name, NLU)) == EXAMPLES


@pytest.mark.parametrize("between", ["", "---\n"])
def test_files_that_were_joined_lose_nothing(read, save, between):
    assert read(save("nlu.yml", NLU + between + MORE)) == [*EXAMPLES, ("bye", "bye")]


def test_a_project_is_read_without_its_tests_and_stories(read, save, tmp_path):
    save("domain.yml", "intents:\n- bye\n")
    save("actions/actions.py", "pass\n")
    save("data/nlu/bye.yml", MORE)
    save("data/stories.yml", "stories:\n- story: a\n  steps:\n  - intent: bye\n")
    save("tests/test_nlu.yml", NLU)
    assert read(tmp_path) == read(tmp_path / "data") == [("bye", "bye")]


def aliases(levels):
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, levels)]
    return "a0: &a0 [x]\n" + "".join(lines)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("intents:\n- greet\n", "no intent's examples under `nlu`"),
        ("nlu:\n- intent: [a\n", "line 3: the YAML is invalid"),
        ("nlu: " + "[" * 100, "nested more than 50 deep"),
        (aliases(12), "counting what aliases repeat"),
        ("nlu: &a [*a]", "inside itself"),
        ("# padding\n" * (limits.YAML // 9), "over 16 MiB"),
    ],
    ids=["domain", "invalid", "deep", "aliases", "circle", "large"],
)
def test_other_yaml_is_refused_with_its_cause(read, save, content, message):
    with pytest.raises(FileError, match=message):
        read(save("t.yml", content))
