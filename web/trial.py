"""Tries a text: its answer, the likeliest labels, and the text cut up for highlighting."""

from msgspec import Struct

from bayesq.producer import Client, Rejected, Result, Word

_TOP = 5


class Trial(Struct):
    result: Result
    runner_up: str
    # They join to the text. A weight is above 0 for the label, below for the runner-up, within 1.
    pieces: list[tuple[str, float]]


def run(client: Client, text: str, fields: dict[str, str] | None) -> Trial:
    """Nothing is retained or counted."""
    explanation = client.explain(text, fields=fields)
    result = explanation.result
    if result.code:
        raise Rejected(result.code, result.error or "")
    [ranked] = client.classify_many([{"text": text, "fields": fields}], top=_TOP, dry=True)
    result.top = ranked.top
    return Trial(result, explanation.runner_up, pieces(text, explanation.words))


def pieces(text: str, words: list[Word]) -> list[tuple[str, float]]:
    """Cut here, since offsets count code points and JavaScript counts UTF-16 units."""
    strongest = max((abs(word.margin) for word in words), default=0) or 1
    cut, done = list[tuple[str, float]](), 0
    for word in words:
        start = max(done, word.start)  # one character may normalise to several words
        if word.end > start:
            cut += (text[done:start], 0), (text[start : word.end], word.margin / strongest)
            done = word.end
    return [(piece, round(weight, 2)) for piece, weight in [*cut, (text[done:], 0)] if piece]
