"""HTML, the parts of a mail, folding and fields, in the default preset."""

import unicodedata
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from opencc import OpenCC

from bayesq.model_store.bayes.explain import explain
from bayesq.model_store.text.characters import fold
from bayesq.model_store.text.families import LENGTH
from bayesq.model_store.text.features import ONE
from bayesq.model_store.text.markup import visible
from bayesq.model_store.text.presets import analyzer_for
from bayesq.model_store.text.reading import read
from bayesq.model_store.text.recipe import Recipe
from tests.harness import samples
from tests.model.helpers import Model, quick
from tests.wrappings import KINDS, WRAPPINGS, wrap_all

ANALYZER = analyzer_for(Recipe())
TICKETS = {
    "english": [
        "My card hasn't arrived",
        "is 5 < 7 & why?",
        "No",
        "Hi, I lost it today. Thanks",
    ],
    "chinese": ["送餐太慢了，菜都凉了", "《天气》怎么样？", "查话费", "提示:密码错误"],
}
_PIECES = [
    *(
        "\n",
        "\n\n",
        "\r\n",
        " ",
        "> ",
        "-- ",
        "Hi",
        "Dear Ann,",
        "Thanks",
        "Ann Lee",
        ". ",
        "my card",
    ),
    *(
        "On 3 May 2025, ",
        "wrote:",
        "From: ",
        "Subject: ",
        "a@b.co",
        "---Original Message---",
        "FYI",
    ),
    *(
        "Sent from my iPhone",
        "Tel: 1234567",
        "http://",
        "www.",
        "你好，",
        "谢谢",
        "王明",
        "退款",
        ":",
    ),
    *("<p>", "</p>", "<br>", "<blockquote>", "<pre>", "<style>", "<!--", "&amp;", "&#x301;", "<"),
    *(
        "<div class=signature>",
        "\u00ad",
        "ﬁ",
        "Begin forwarded message:",
        "This email is confidential",
    ),
]
mails = st.lists(st.sampled_from(_PIECES), max_size=25).map("".join)
fields = st.none() | st.dictionaries(st.sampled_from(["subject", "tier", "a:b", ""]), mails)


def listed(bags):
    pairs = list(zip(bags.keys.tolist(), bags.amounts.tolist(), strict=True))
    return [pairs[start:end] for start, end in pairwise(bags.bounds.tolist())]


def bag(text, fields=None):
    return dict(listed(ANALYZER.bags([text], [fields]))[0])


def parts(text):
    characters, layout, names, _ = read([text])
    folded = characters.text(0)
    return {
        names[role]: " ".join(" ".join(folded[a:b] for a, b in layout.runs[first:stop]).split())
        for role, (first, stop) in zip(layout.roles, layout.extents, strict=True)
    }


def words(text):
    return [text[start:end] for start, end in ANALYZER.locate(text).words[None]]


@pytest.mark.parametrize("language", WRAPPINGS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_wrapped_text_has_the_body_of_the_clean_one(language, kind):
    for name, wrap in WRAPPINGS[language][kind].items():
        for text in TICKETS[language][: 2 if "line" in name else None]:
            both = [text, wrap(text, "Where is my refund? 股市大涨")]
            clean, wrapped = listed(ANALYZER.parts(both).alone("body"))
            assert clean == wrapped, (name, parts(both[1]))


@pytest.mark.parametrize(
    "text",
    [
        *(
            "hello",
            "Thanks!",
            "你好",
            "hi there",
            "No. Thanks",
            "Sent from my iPhone",
            "-- ",
            ":-)",
        ),
        "if a < b and c > d, write to <john@x.com>",
        "the <script> tag and the <div> do not load",
        "the money sent from my phone has not come",
        "The transfer failed.\nSent from my savings account on Monday",
        "A transfer failed\nFrom: checking\nTo: savings\nDate: Monday",
        "My bank wrote:\nthe card is blocked",
        "On Monday I wrote:\nwhere is the card?",
        "Please help.\n\nI got this email in error, with confidential attachments.",
        "It crashes on start\nWindows 11 Pro\nError 0x80070005",
        "Thanks for nothing, the card is still blocked",
        "Hello Kitty card designs are gone",
        "收不到短信\n来自手机银行的验证码一直没有",
        "客服态度很差，一直不回复",
        "一直登录不了账户，使用华为手机",
        "when price <a limit=5 the order fails, and a total > 9 too",
        "Order 1234\n\nWrong Size",
        "Problem with my order\n\nRefund Please",
        "东西收到了\n\n马上退",
        "Help please\nEmail: cannot log in",
    ],
)
def test_a_writers_own_words_are_all_body(text):
    assert parts(text) == {"body": " ".join(fold([text]).text(0).split())}


@pytest.mark.parametrize(
    ("text", "body"),
    [
        ("On 3 May 2025, Ann wrote:\n> Which card?\nthe blue\n> When?\ntoday", "the blue today"),
        ("It broke.\n\nThanks,\nAnn\n\nP.S. so did the app", "it broke. p.s. so did the app"),
        ("It broke.\nThanks.\nThe error says no funds", "it broke. the error says no funds"),
        ("It broke.\n-----\nthe log says disk full", "it broke. the log says disk full"),
        ("Thanks!\n\n> Your refund is on its way", "thanks!"),
        ("Hi,\nthanks\n\nRegards,\nAnn", "thanks"),
        ("hello\n\nSent from my iPhone", "hello"),
        ("Bob,\n\nit broke\n\nWarm wishes,\nAnn", "it broke"),
        ("Hi 👋\nit broke\nThanks 🙏\nann@example.com", "it broke"),
        ("你好 无法登录\n\nxiaoyu@example.com", "无法登录"),
        ("it broke -- sent from my phone", "it broke"),
        ("it broke\nOn Monday, Help wrote:\nis it fine?", "it broke"),
        ("> only a quote", "only a quote"),
        ("Ticket 123\n--\nrefund please", "ticket 123 refund please"),
        ("Ticket 123\n-----\nWrong Size", "ticket 123 wrong size"),
        (
            "Order placed.\n-- \nIt was charged twice.\nWhy?",
            "order placed. it was charged twice. why?",
        ),
        ("The server wrote garbage to 2 disks\n> bad block", "the server wrote garbage to 2 disks"),
        ("Name: Tom\nEmail: a@b.co\nReason: Cancel Plan", "name: tom reason: cancel plan"),
        ("姓名：王伟\n手机：13900000000\n类型：退款", "姓名:王伟 类型:退款"),
        ("a question<div class=signature>where is my card?</div>", "a question where is my card?"),
        ("the card has still not arrived\n\nAnn Lee", "the card has still not arrived"),
        ("您好，查话费。谢谢！发自我的华为手机", "查话费。"),
        ("不用，谢谢！发自我的华为手机", "不用,谢谢!"),
        ("FYI, see below\n\n-----Original Message-----\nFrom: Ann\n\nHi,\nit broke", "it broke"),
        (
            "Hi Bob,\nThanks\n\nBegin forwarded message:\n\n> From: a@b.co\n>\n> it broke",
            "it broke",
        ),
        ("请看下面\n\n-------- 转发的邮件 --------\n发件人：小雨\n\n无法登录\n谢谢", "无法登录"),
        (
            "From: a@b.co\nTo: c@d.co\nSubject: card\n\nHi,\nit broke",
            "from: a@b.co subject: card it broke",
        ),
        ('<div class="gmail_signature">it broke</div>', "it broke"),
        (
            "<div class=gmail_quote><blockquote>Which?</blockquote><div>the blue</div></div>",
            "the blue",
        ),
    ],
)
def test_the_body_is_the_newest_words_that_say_something(text, body):
    assert parts(text)["body"] == body


@pytest.mark.parametrize(
    ("source", "seen"),
    [
        ("<P>re<B>fund</B>\r\n me</P>now<br>ok", "refund me\nnow\nok"),
        ("<p hidden>a<p>b &lt;i&gt; &amp;amp; <c@d.co></p>", "b <i> &amp; <c@d.co>"),
        ("<head><title>a</title><body>b<!-- <p>c --><script>d</script>", "b"),
        ("my </div> and <script> fail, </style> <style> too", "my and fail, too"),
        ("<head><title>a</head><body>b</body>", "a\nb"),
        ("<p>a <template> b <!-- c <? d</p>", "a b <!-- c <? d"),
        ("<p>a <a b='c>d</a> e <a f=5 g", "a d e <a f=5 g"),
        ("my <span style='display:none'> is shown", "my is shown"),
        ("<div style='opacity:0.5'>a</div><div style='OPACITY: 0'>b<div>c</div>d</div>", "a"),
        ("<pre>a\nb</pre><table><tr><td>c<td>d</table>", "a\nb\nc d"),
        ("<style>.a, .b p {display:none}</style><p class='c a'>x</p><p class=b>y</p>", "y"),
        ("<td style='font-size:0'>x<p style='font-size:1em'>y</p></td>", "y"),
        ("a <b>b</b>\nc", "a b\nc"),
        ("can&#39;t pay\nAT&T", "can't pay\nAT&T"),
    ],
)
def test_html_is_read_as_it_is_shown(source, seen):
    lines = [" ".join(line.split()) for line in visible(source).text.splitlines()]
    assert "\n".join(filter(None, lines)) == seen


@pytest.mark.parametrize("start", ["<style>{}</style>", '<img src="data:{}">', "<!--{}-->"])
def test_the_words_after_much_markup_are_read_and_explained(start):
    text = start.format("x" * 300_000) + "<p>refund me</p>"
    assert bag(text) == bag("refund me")
    assert words(text) == ["refund", "me"]


@pytest.mark.parametrize(
    "piece",
    [
        *("<div>", "</b>", "<a b='", "<a ", " a=b", "<!--", "&#1", "<blockquote>x", "a@", "On 1 "),
        *("<style>", "<?", '<a " b="', "<!-- >", "<i hidden>"),
    ],
)
def test_hostile_markup_is_read_to_its_end(piece):
    """In quadratic time, any of these would outlast the test's timeout."""
    assert bag("<p>refund</p><b " + piece * (200_000 // len(piece))).keys() & bag("refund").keys()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("re\u00adfu\u200bn\u2060d \ufeffm\u200fe\u202c", "refund me"),
        ("Résumé Łódź søk tiếng ά", "resume lodz sok tieng α"),
        (unicodedata.normalize("NFD", "Résumé tiếng мой が"), "resume tieng мой が"),
        *(
            (OpenCC(script).convert(text), text)
            for script in ("s2t", "s2tw", "s2hk")
            for text in ["为什么看着账户里面的钱没了，线上客服说启动后台卫星"]
        ),
    ],
)
def test_what_looks_or_reads_the_same_gives_the_same_features(one, other):
    assert bag(one) == bag(other)


@pytest.mark.parametrize(
    ("one", "other"), [("мой", "мои"), ("が", "か"), ("कुल", "कल"), ("ป่า", "ปา")]
)
def test_marks_that_make_another_letter_are_kept(one, other):
    assert bag(one) != bag(other)


def test_a_block_of_ascii_is_folded_as_its_characters_are():
    for char in map(chr, range(256)):
        [_, codes, kinds], [_, block, block_kinds] = fold([char]), fold([char * 64])
        assert ({*codes}, {*kinds}) == ({*block}, {*block_kinds})


@quick
@given(mails, st.integers(1, 70))
def test_a_text_is_read_the_same_wherever_the_windows_of_the_loops_fall(text, size):
    """One line, so that its clauses decide."""
    text = " ".join(text.split())
    one, other = (parts(f"a b c {'x' * n} {text}") for n in (41, 41 + size))
    assert one == other | {"body": other["body"].replace("x" * size, "", 1)}


def test_each_letter_of_a_word_of_any_length_counts():
    written = {
        "a" * n + odd + "a" * m
        for n in range(40)
        for m in (0, 1, 33)
        for odd in ("b", "c", "bc", "cb")
    }
    bags = ANALYZER.bags([*written])
    assert len({*bags.keys[bags.bounds[:-1]]}) == len(written)


def test_word_lists_match_in_either_script_and_without_accents():
    analyzer = analyzer_for(Recipe(stop_words=("閃退", "café")))
    assert listed(analyzer.bags(["闪退 cafe refund"])) == listed(ANALYZER.bags(["refund"]))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("ann.lee+1@mail.example.com", "1234567@qq.com"),
        ("https://example.com/a/b?c=d&e=1", "www.example.org"),
        ("1234567890", "ZX99810023"),
    ],
)
def test_addresses_links_and_long_numbers_differ_in_one_feature(one, other):
    first, second = (bag(f"about {each}, please") for each in (one, other))
    assert len(first.keys() - second.keys()) == len(second.keys() - first.keys()) == 1
    assert words(f"请看{one}。") == [*words("请看"), one, "。"]


def test_years_amounts_and_error_codes_stay_words():
    assert len(bag("error 40013").keys() - bag("error 50021").keys()) > 3


def test_a_subject_shares_the_counts_of_the_body_and_a_category_does_not():
    found = ANALYZER.parts(["x"], [{"tier": "gold", "subject": "gold", "empty": " "}])
    names = [found.names[role] for role in found.roles]
    assert names == ["body", "text:subject", "field:subject", "category:tier"]
    _, text, field, category = (set(found.alone(name).keys.tolist()) for name in names)
    assert text == bag("gold").keys()
    assert field
    assert category
    assert len(text | field | category) == len(text) + len(field) + len(category)


@pytest.mark.parametrize("preset", ["classic", "vote"])
def test_the_other_presets_read_neither_fields_nor_parts(preset):
    analyzer, text = analyzer_for(Recipe(preset)), "café\n\n> parcel"
    bags = analyzer.bags([text], [{"subject": "refund"}], {"quote": 0})
    assert (
        listed(bags)
        == listed(analyzer.bags(["café parcel"]))
        != listed(analyzer.bags(["cafe parcel"]))
    )


def test_weights_scale_their_parts_and_leave_learning_alone():
    text = "lost card\n\n> card fees"
    body, quote = listed(ANALYZER.parts([text]).bags)
    halved = [(key, (amount + 1) // 2) for key, amount in quote]
    assert listed(ANALYZER.bags([text], None, {"quote": 0.5})) == [body + halved]
    assert listed(ANALYZER.bags([text], None, {"quote": 0})) == [body]
    assert sum(bag(text).values()) == sum(dict(body).values()) + sum((a + 4) // 8 for _, a in quote)


@quick
@given(st.lists(st.tuples(mails, fields), max_size=4))
def test_parts_are_of_unit_length_and_do_not_depend_on_the_batch(batch):
    texts, given = [text for text, _ in batch], [each for _, each in batch]
    learned, scored = ANALYZER.bags(texts, given), ANALYZER.bags(texts, given, {})
    assert listed(learned) == [list(bag(*each).items()) for each in batch]
    assert all(len(dict(pairs)) == len(pairs) for pairs in listed(learned))
    own = [
        dict(pairs)[key]
        for pairs, keys in zip(listed(learned), listed(scored), strict=True)
        for key, _ in keys
    ]
    assert scored.amounts_in(learned).tolist() == own
    for pairs in filter(None, listed(ANALYZER.parts(texts, given).bags)):
        assert np.hypot.reduce([amount for _, amount in pairs]) == pytest.approx(ONE, rel=1e-3)


@quick
@given(mails)
def test_every_letter_is_in_one_part_and_a_text_with_letters_has_a_body(text):
    found = parts(text)
    letters = [
        sorted(filter(str.isalnum, each))
        for each in ("".join(found.values()), read([text]).characters.text(0))
    ]
    assert letters[0] == letters[1]
    assert any(map(str.isalnum, found["body"])) == bool(letters[0])


@pytest.fixture(scope="module")
def model():
    return Model(samples())


@quick
@given(text=mails, given=fields)
def test_the_words_of_a_mail_and_its_fields_share_out_its_score(model, text, given):
    classifier, weights = model.classifier, {"quote": 0.7, "greeting": 0}
    explained = explain(ANALYZER, classifier, text, [0, 1, 2, 3], given, weights)
    bags = ANALYZER.bags([text], [given], weights)
    expected = classifier.score_features(bags)[bags.keys >> 60 != LENGTH].sum(0)
    assert sum(each.scores.sum(0) for each in explained.values()) == pytest.approx(
        expected, abs=1e-4
    )
    for source, (spans, _) in explained.items():
        size = len(text if source is None else given[source])
        assert all(0 <= start < end <= size for start, end in spans)


def test_explain_points_into_the_html(model):
    text = (
        "<style>p {}</style><p title='x'>Caf&eacute; re\u00adfund</p><blockquote>退貨</blockquote>"
    )
    spans, scores = explain(
        ANALYZER, model.classifier, text, [model.classifier.columns["billing"]]
    )[None]
    assert [text[start:end] for start, end in spans] == ["Caf&eacute;", "re\u00adfund", "退貨"]
    assert scores[:, 0].argmax() == 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_correction_does_not_teach_its_wrapping(kind):
    texts = [each["text"] for each in samples() if each["text"].isascii()]
    for name, wrap in WRAPPINGS["english"][kind].items():
        model = Model([*samples(), {"text": wrap("zebra crossing", texts[0]), "label": "new"}])
        scores = model.classifier.score(
            ANALYZER.bags(wrap_all(texts, "english", kind, name), None, {})
        )
        assert model.classifier.columns["new"] not in scores.values.argmax(1)
