import shutil
from base64 import b64encode
from email.message import EmailMessage

import pytest

from bayesq.files import FileError, limits
from bayesq.files.label_cells import SEVERAL

FROM_LINE = b"From 17900@xxx Mon Jan 04 09:30:00 +0000 2027\n"


def mail(text="My card is late", subject="Card", labels=None, **content):
    message = EmailMessage()
    message["From"], message["Subject"] = "a@example.com", subject
    if labels:
        message["X-Gmail-Labels"] = labels
    message.set_content(text, **content)
    return message


def mbox(*messages):
    return b"".join(FROM_LINE + message.as_bytes() + b"\n" for message in messages)


@pytest.fixture
def only(rows, save):
    def only(content):
        [row] = rows(save("t.eml", bytes(content)), labelled=False)
        return row.problem or (row.text.strip(), row.fields.get("subject"))

    return only


@pytest.mark.parametrize("cte", ["base64", "quoted-printable", "8bit"])
@pytest.mark.parametrize("charset", ["utf-8", "gbk", "big5"])
def test_the_subject_and_the_body_are_decoded(only, charset, cte):
    subject = "退款 " + "and a subject that is folded " * 3 + "再退款"
    assert only(mail("我要退款", subject, charset=charset, cte=cte)) == ("我要退款", subject)


@pytest.mark.parametrize(
    "declared", [b"; charset=gb2312", b"; charset=us-ascii", b"; charset=x", b""]
)
def test_a_charset_that_is_too_narrow_unknown_or_missing_garbles_nothing(only, declared):
    text = "我的银行卡还没有寄到，请联系朱镕".encode("gbk")
    head = b"Subject: =?gb2312?B?%b?=\r\nContent-Type: text/plain%b" % (b64encode(text), declared)
    assert only(head + b"\r\n\r\n" + text) == (text.decode("gbk"),) * 2


@pytest.mark.parametrize(
    ("declared", "written", "text"),
    [
        ("ks_c_5601-1987", "cp949", "똠방 카드"),
        ("shift_jis", "cp932", "カード①"),
        ("windows-874", "cp874", "บัตรหาย"),
        ("iso-8859-8-i", "iso8859-8", "כרטיס"),
        ("iso-8859-1", "cp1252", "it’s café"),
        ("iso-8859-1", "utf-8", "it’s café"),
        ("utf-7", "utf-7", "café"),
        ("utf-16", "utf-16", "café"),
        ("hz-gb-2312", "hz", "退款"),
    ],
)
def test_a_charset_means_what_mail_programs_mean_by_it(only, declared, written, text):
    head = f"Subject: Café\nContent-Type: text/plain; charset={declared}\n\n"
    assert only(head.encode() + text.encode(written)) == (text, "Café")


@pytest.mark.parametrize(
    ("declared", "body"), [(b"iso-2022-jp", b"\x1b$B-!\x1b(B"), (b"utf-8", b"\xa2\xcd\xa4")]
)
def test_a_message_that_is_not_in_its_charset_is_skipped(only, declared, body):
    problem = only(b"Content-Type: text/plain; charset=%b\n\n%b" % (declared, body))
    assert f"not valid {declared.decode()}" in problem


def test_the_plain_part_is_taken_or_else_the_html_and_never_an_attachment(only):
    both, html = mail(), mail("<p>Late</p>", subtype="html")
    both.add_alternative("<p>Late</p>", subtype="html")
    for message in both, html:
        message.add_attachment("a log", filename="log.txt")
        message.add_attachment(mail("an attached mail"))
    assert [only(both), only(html)] == [("My card is late", "Card"), ("<p>Late</p>", "Card")]


@pytest.mark.parametrize("name", ["{}/1.eml", "{}.mbox", "{}.mbox/mbox", "{}/cur/1700000000.x"])
def test_a_label_has_a_folder_or_an_mbox(rows, save, tmp_path, name):
    for label in "bug", "card":
        message = mail(f"about a {label}", label.title())
        save(name.format(label), mbox(message) if "mbox" in name else bytes(message))
    assert [(row.text.strip(), row.label, row.fields) for row in rows(tmp_path)] == [
        ("about a bug", "bug", {"subject": "Bug"}),
        ("about a card", "card", {"subject": "Card"}),
    ]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_gmails_labels_are_those_that_the_user_gave(read, save, line_end):
    content = mbox(
        mail("Late.\nFrom here on\n>From there", labels="Inbox,Category Updates,Opened,物流"),
        mail(labels='Archived,"Returns, refunds"'),
        mail(labels="Sent,物流"),
        mail(labels="Important,card,bug"),
        mail(labels="Inbox"),
    )
    found = read(save("All mail", content.replace(b"\n", line_end)))
    assert [(text.strip(), label) for text, label in found[:2]] == [
        ("Late.\nFrom here on\nFrom there", "物流"),
        ("My card is late", "Returns, refunds"),
    ]
    assert found[2:4] == [(3, "sent from this mailbox, not to it"), (4, SEVERAL)]
    assert found[4][1].startswith("no label")


def test_messages_are_split_wherever_a_read_ends(read, save, monkeypatch):
    monkeypatch.setattr(limits, "MIB", 7)
    path = save("t.mbox", mbox(*(mail("x" * n) for n in range(1, 30))))
    assert [text.strip() for text, _ in read(path, labelled=False)] == [
        "x" * n for n in range(1, 30)
    ]


def nested(depth):
    return b"".join(
        b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (n, n) for n in range(depth)
    )


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (nested(5000), "more than 20 multiparts"),
        (nested(1) + b"\n--0\n\na" * 300, "more than 200 parts"),
        (b"Content-Type: a/b" + b";" * 9000, "a Content header is over 8 KiB"),
        (
            b"Subject: " + b"a " * limits.MESSAGE_HEADERS + b"\n\nhi",
            "262,144 characters of headers",
        ),
        (b"Subject: a\n" + b"\n" * limits.MESSAGE_LINES, "more than 1,000,000 lines"),
        (b"just some words", "no mail headers"),
    ],
    ids=["depth", "parts", "parameters", "headers", "lines", "none"],
)
def test_a_message_past_a_limit_is_skipped(only, content, problem):
    assert problem in only(content)


def test_an_endless_message_is_refused(only, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE", limits.MIB)
    with pytest.raises(FileError, match="a message of over 1 MiB"):
        only(b"Subject: a\n\n" + b"a" * 3 * limits.MIB)


def test_takeouts_mailboxes_are_labels_whatever_lies_around_them(read, save, tmp_path):
    save("Takeout/archive_browser.html", "<html>")
    save("Takeout/Mail/User Settings/Filters.json", "{}")
    for label in "bug", "card":
        save(f"Takeout/Mail/{label}.mbox", mbox(mail(label)))
    zipped = shutil.make_archive(tmp_path / "all", "zip", tmp_path, "Takeout")
    for path in tmp_path / "Takeout", tmp_path / "Takeout/Mail", zipped:
        assert [(text.strip(), label) for text, label in read(path)] == [
            ("bug",) * 2,
            ("card",) * 2,
        ]


@pytest.mark.parametrize("from_line", [FROM_LINE, b"From \r\n", b"From MAILER-DAEMON\n"])
def test_a_mailbox_needs_no_suffix_and_no_date(read, save, tmp_path, from_line):
    for label in "bug", "card":
        save(label, mbox(mail(cte="base64"), mail(label)).replace(FROM_LINE, from_line))
        save(f"{label}.msf", "an index")
    assert [text.strip() for text, _ in read(tmp_path)][1:] == ["bug", "My card is late", "card"]


def test_spaces_after_a_header_do_not_keep_the_body_encoded(only):
    content = bytes(mail(cte="base64")).replace(b"base64\n", b"base64  \n")
    assert only(content) == ("My card is late", "Card")


def test_a_mailbox_without_line_feeds_is_not_taken_for_one_message(read, save):
    with pytest.raises(FileError, match="lines end in CR"):
        read(save("t.mbox", mbox(mail(), mail()).replace(b"\n", b"\r")), labelled=False)
