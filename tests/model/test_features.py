"""From texts to features, in every preset."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesq.model_store.text.features import ONE
from bayesq.model_store.text.presets import analyzer_for
from bayesq.model_store.text.recipe import PRESETS, Recipe
from tests.model.helpers import quick, texts

RECIPES = [
    *map(Recipe, PRESETS),
    Recipe("default", ("a", "的", "don't"), (("闪退", None), ("t恤", 5), ("a b", None))),
]


def bags(batch, recipe):
    found = analyzer_for(recipe).bags(batch)
    pairs = list(zip(found.keys.tolist(), found.amounts.tolist(), strict=True))
    return [dict(pairs[start:end]) for start, end in pairwise(found.bounds.tolist())]


def bag(text, **recipe):
    return bags([text], Recipe(**recipe))[0]


def words(text, **recipe):
    return [
        text[start:end] for start, end in analyzer_for(Recipe(**recipe)).locate(text).words[None]
    ]


@pytest.mark.parametrize("recipe", RECIPES)
@quick
@given(batch=st.lists(texts, max_size=5))
def test_a_texts_features_do_not_depend_on_its_neighbours(recipe, batch):
    assert bags(batch, recipe) == [bags([text], recipe)[0] for text in batch]


@quick
@given(texts)
def test_the_amounts_of_a_body_are_positive_and_of_unit_length(text):
    amounts = analyzer_for(Recipe()).parts(["a " + text]).alone("body").amounts.tolist()
    assert min(amounts) > 0
    assert sum(amount**2 for amount in amounts) ** 0.5 == pytest.approx(ONE, rel=1e-3)


@pytest.mark.parametrize("preset", ["default", "vote"])
@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("REFUND Me Now", "refund me now"),
        ("ＲＥＦＵＮＤ１２，退款", "refund12,退款"),
        ("cafe\u0301", "café"),
        ("ﬁne", "fine"),
        (" refund \t\n it\u3000", "refund it"),
    ],
)
def test_case_width_composition_and_spacing_do_not_matter(preset, one, other):
    assert bag(one, preset=preset) == bag(other, preset=preset) != {}


@pytest.mark.parametrize(
    "text", ["возврат", "استرداد", "वापसी", "คืนเงิน", "返金して", "환불", "閃退", "404", "😡", ":-("]
)
def test_other_scripts_digits_and_emoji_give_features_that_recur_in_longer_texts(text):
    shared = bag(text).keys() & bag(f"{text} {text[::-1]}").keys()
    assert shared - bag("unrelated").keys() - bag("two words").keys()


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("piece", ["word ", "闪", "!", "a", "ﷺ", "a闪"])
def test_what_lies_far_into_a_very_long_text_is_not_read(recipe, piece):
    filler = piece * (200_000 // len(piece))
    assert bags([filler + " refund"], recipe) == bags([filler], recipe)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_stop_word_is_as_if_it_were_not_there(preset):
    recipe = {"preset": preset, "stop_words": ("Hello", "闪退", "ain't", "CAFÉ")}
    assert bag("HELLO refund 闪退 ain’t café today", **recipe) == bag("refund today", preset=preset)
    assert bag("othello", **recipe) == bag("othello", preset=preset)


@pytest.mark.parametrize("preset", ["default", "vote"])
def test_a_chinese_stop_word_is_found_without_spaces_and_not_inside_other_words(preset):
    assert words("视频闪退目的", preset=preset, stop_words=("闪退", "的")) == ["视频", "目的"]


def test_a_stop_word_may_hold_punctuation():
    assert bag("send E-mail now", stop_words=("e-mail",)) == bag("send now")
    assert bag("the-mailbox", stop_words=("e-mail",)) == bag("the-mailbox")


@quick
@given(texts)
def test_word_lists_change_nothing_in_a_text_that_has_none_of_their_words(text):
    assert bag(text, stop_words=("zzzzz",), dictionary=(("qqqqq", None),)) == bag(text)


@pytest.mark.parametrize("preset", ["default", "vote"])
@pytest.mark.parametrize("word", ["剪映助手", "B站", "5G套餐"])
def test_a_dictionary_word_is_one_word_in_any_case(preset, word):
    text, dictionary = f"打开{word.lower()}失败", ((word, None),)
    assert word.lower() not in words(text, preset=preset)
    assert word.lower() in words(text, preset=preset, dictionary=dictionary)
    assert bag(text, preset=preset, dictionary=dictionary) != bag(text, preset=preset)


def test_a_dictionary_word_does_not_swallow_the_letters_after_it():
    dictionary = (("剪映", None), ("c++", None))
    assert bag("剪映app c++x", dictionary=dictionary) == bag(
        "剪映 app c++ x", dictionary=dictionary
    )


def test_one_models_dictionary_does_not_reach_another():
    for preset in "default", "vote":
        before = words("剪映助手", preset=preset)
        assert words("剪映助手", preset=preset, dictionary=(("剪映助手", 99),)) != before
        analyzer_for.cache_clear()
        assert words("剪映助手", preset=preset) == before


@pytest.mark.parametrize("preset", PRESETS)
def test_empty_entries_in_word_lists_do_no_harm(preset):
    recipe = {"preset": preset, "stop_words": ("", " "), "dictionary": (("", None), ("", 0))}
    assert bag("视频 refund", **recipe) == bag("视频 refund", preset=preset)


def test_classic_keeps_lower_case_alphabetic_words_under_15_letters_less_stop_words():
    text = "The Refund isn't e-mailed: 42 b2b fourteenletter fifteenlettersx, REFUND!"
    assert analyzer_for(Recipe("classic")).tokens(text) == [
        *("refund", "emailed", "fourteenletter", "refund")
    ]


def test_vote_takes_jiebas_full_mode_less_stop_words_and_punctuation():
    tokens = analyzer_for(Recipe("vote")).tokens("我来到北京清华大学，don't use C++ 了！")
    assert tokens == ["来到", "北京", "清华", "清华大学", "华大", "大学", "use", "c++"]
