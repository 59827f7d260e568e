"""Model-written wrappings of a ticket's words, in the shapes that mail programs give them.

    WRAPPINGS[language][kind][name](text, other) -> str

`other` is an unrelated text, which only quotes use. `wrap_all` wraps many texts at once.
"""

import random
import textwrap
from html import escape

LANGUAGES = ("english", "chinese")
KINDS = ("html", "signature", "footer", "quote")


def plain(template, newline="\n"):
    """{text}; {other}; and {quoted}, which is the other text in lines that start with ">"."""

    def wrap(text, other=""):
        quoted = "\n".join(f"> {line}" for line in textwrap.wrap(other, 72))
        return template.format(text=text, other=other, quoted=quoted).replace("\n", newline)

    return wrap


def markup(template):
    def wrap(text, other=""):
        text, other = (escape(each).replace("\n", "<br>") for each in (text, other))
        return template.replace("{other}", other).replace("{text}", text)

    return wrap


_HTML = {
    "gmail": markup('<div dir="ltr"><div>{text}</div><div><br></div></div>'),
    "word": markup(
        '<html xmlns:o="urn:schemas-microsoft-com:office:office">\r\n<head>\r\n<meta name=Generator'
        ' content="Microsoft Word 15">\r\n<style><!--\r\np.MsoNormal {margin:0cm; font-family:'
        '"Calibri",sans-serif;}\r\n--></style><!--[if gte mso 9]><xml>\r\n<o:shapedefaults'
        ' v:ext="edit" />\r\n</xml><![endif]-->\r\n</head>\r\n<body lang=EN-GB link="#0563C1">'
        "<div class=WordSection1><p class=MsoNormal><span"
        " style='font-size:11.0pt'>{text}<o:p></o:p>"
        "</span></p><p class=MsoNormal><o:p>&nbsp;</o:p></p></div></body></html>"
    ),
    "apple": markup(
        '<html><head><meta http-equiv="content-type" content="text/html; charset=utf-8"></head>'
        '<body style="overflow-wrap: break-word; -webkit-nbsp-mode: space;">{text}</body></html>'
    ),
    "template": markup(
        "<!DOCTYPE html><html><head><title>New card payment</title>"
        "<script>var fee = 1 < 2;</script>"
        '</head><body><span style="display: none; max-height: 0">Your refund is on its way&zwnj;'
        '</span><table width="100%"><tr><td style="font-size:0px"><img alt="a > b" src="data:image/'
        'png;base64,iVBORw0KGgo="><div style="font-size:14px">{text}</div></td></tr></table></body>'
    ),
}

_NOTICE = (
    "This email and any attachments are confidential and may be privileged. If you are not the"
    " intended recipient, please notify the sender and delete it from your system."
)
_ENGLISH = {
    "html": _HTML,
    "signature": {
        "phone": plain("Hi,\n\n{text}\n\nSent from my iPhone"),
        "one line": plain("Hello team, {text} Sent from my phone"),
        "outlook app": plain("{text}\n\nGet Outlook for Android<https://aka.ms/AAb9ysg>", "\r\n"),
        "thanks": plain("Hi there,\n{text}\nThanks,\nPriya"),
        "letter": plain(
            "Dear Sir or Madam,\n\nI hope this email finds you well.\n\n{text}\n\nKind regards,\n\n"
            "Maria O'Neill\nSenior Account Manager | Example Payments Ltd\n12 Exchange Street,"
            " Leeds\nT: +44 113 496 0000\nmaria@example.com\nMoving money made simple",
            "\r\n",
        ),
        "dashes": plain("{text}\n\n-- \nsam lee\nwhy pay a fee when you can top up for free?"),
        "card": plain("{text}\n\nJohn A. Smith\nHead of Travel, Example Bank\n(555) 010-0199"),
        "gmail": markup(
            '<div dir="ltr">Good morning,<div><br></div><div>{text}</div><br><div dir="ltr"'
            ' class="gmail_signature"><div>Ana Ruiz</div><div>cash'
            " and card transfers</div></div></div>"
        ),
    },
    "footer": {
        "confidential": plain("{text}\n\n" + _NOTICE),
        "same line": plain("{text} " + _NOTICE),
        "wrapped": plain("{text}\n\n" + "_" * 32 + "\n" + textwrap.fill(_NOTICE, 60), "\r\n"),
        "company": plain(
            "{text}\n\nExample Ltd is registered in England, company number 01234567, and is"
            " regulated by the Financial Conduct Authority. Calls may be monitored.\n\nPlease"
            " consider the environment before printing this email."
        ),
        "banner": plain(
            "CAUTION: This email originated from outside of the organization. Do not click links or"
            " open attachments unless you know that the content is safe.\n\n{text}"
        ),
    },
    "quote": {
        "gmail": plain(
            "{text}\n\nOn Tue, Mar 4, 2025 at 9:12 AM Example Support <\nhelp@example.com> wrote:"
            "\n\n{quoted}\n>"
        ),
        "gmail html": markup(
            '<div dir="ltr">{text}</div><br><div'
            ' class="gmail_quote"><div class="gmail_attr">On Tue,'
            " 4 Mar 2025, Help &lt;<a"
            ' href="mailto:help@example.com">help@example.com</a>&gt; wrote:'
            '<br></div><blockquote class="gmail_quote">{other}</blockquote></div>'
        ),
        "outlook": plain(
            "{text}\n\n________________________________\nFrom: Example Support <help@example.com>\n"
            "Sent: Tuesday, March 4, 2025 9:12 AM\nTo: Sam Lee"
            "\nSubject: RE: Your request\n\n{other}",
            "\r\n",
        ),
        "outlook html": markup(
            '<div>{text}</div><div id="appendonsend"></div><hr><div id="divRplyFwdMsg"><b>From:</b>'
            " Help<br><b>Sent:</b> 04 March 2025 09:12<br><b>Subject:</b> Your request</div>"
            "<div>{other}</div>"
        ),
        "original": plain("{text}\n\n-----Original Message-----\nFrom: Help\n\n{other}"),
        "apple": plain(
            "{text}\n\n> On 4 Mar 2025, at 09:12, Help <a@example.com> wrote:\n>\n{quoted}"
        ),
        "bottom": plain("On 04/03/2025 09:12, Example Support wrote:\n{quoted}\n\n{text}"),
        "notes": plain("Tom Becker wrote on 03/04/2026 10:11:\n{quoted}\n\n{text}"),
        "notes above": plain("{text}\n\nTom Becker wrote on 03/04/2026 10:11:12 AM:\n\n{other}"),
        "no colon": plain("Tom Becker wrote\n{quoted}\n\n{text}"),
        "no colon above": plain("{text}\n\nOn 3 May 2025, 09:12, Tom wrote\n\n{other}"),
        "yahoo": plain(
            "{text}\n\n    On Tuesday, March 4, 2025, 09:12 GMT, Help wrote:\n\n {other}"
        ),
        "help desk": plain("{text}\n\n##- Please type your reply above this line -##\n\n{other}"),
        "one line": plain("{text} On Tue, 4 Mar 2025, Help <help@example.com> wrote: > {other}"),
    },
}

_CHINESE_NOTICE = (
    "本邮件及其附件含有保密信息，仅限于发送给指定的收件人。"
    "如果您错收了本邮件，请立即通知发件人并删除本邮件。"
)
_CHINESE = {
    "html": _HTML
    | {"qq": markup('<div style="font-family: 微软雅黑">{text}</div><div>&nbsp;</div>')},
    "signature": {
        "phone": plain("你好，\n\n{text}\n\n发自我的iPhone"),
        "one line": plain("客服你好，{text} 发自我的华为手机"),
        "commas in one line": plain("您好，{text}，谢谢！发自我的华为手机"),
        "comma and phone in one line": plain("{text}，发自我的iPhone"),
        "thanks": plain("您好！\n{text}\n谢谢！\n王小明"),
        "letter": plain(
            "尊敬的客服人员：\n\n　　您好！{text}\n\n此致\n敬礼"
            "\n\n李娜\n示例科技股份有限公司 市场部\n"
            "电话：010-5555 0100\n地址：北京市海淀区大学路1号",
            "\r\n",
        ),
        "card": plain("{text}\n\n张伟 | 产品经理\n示例教育集团\n手机：138 0000 0000"),
        "foxmail": plain("{text}\n\n\n\n--\n小雨\n今天也要好好吃饭"),
        "traditional": plain("陳經理您好：\n{text}\n\n從我的 iPhone 傳送"),
    },
    "footer": {
        "confidential": plain("{text}\n\n" + _CHINESE_NOTICE),
        "same line": plain("{text} " + _CHINESE_NOTICE),
        "disclaimer": plain(
            "{text}\n\n**********"
            "\n免责声明：邮件内容不代表公司立场，未经授权不得传播。\n请考虑环保，非必要请勿打印。"
        ),
        "bilingual": plain("{text}\n" + _CHINESE_NOTICE + "\n" + _NOTICE),
    },
    "quote": {
        "qq": plain(
            '{text}\n\n------------------&nbsp;原始邮件&nbsp;------------------\n发件人: "客服"'
            " <kf@example.com>;\n发送时间: 2025年3月4日(星期二)"
            " 上午9:12\n主题: 回复：咨询\n\n{other}"
        ),
        "foxmail": plain(
            "{text}\n\n发件人： 客服\n发送时间： 2025-03-04 09:12"
            "\n收件人： 小雨\n主题： 咨询\n{other}",
            "\r\n",
        ),
        "netease": plain(
            '{text}\n\n在 2025-03-04 09:12:00，"客服" <kf@example.com> 写道：\n{other}'
        ),
        "mail master": plain(
            "{text}\n\n---- 回复的原邮件 ----\n| 发件人 | 客服"
            "<kf@example.com> |\n| 主题 | 咨询 |\n{other}"
        ),
        "gmail": plain(
            "{text}\n\n客服 <kf@example.com> 于2025年3月4日周二 09:12写道：\n\n{quoted}"
        ),
        "apple": plain("{text}\n\n> 在 2025年3月4日，09:12，客服 写道：\n>\n{quoted}"),
        "bottom": plain("在 2025/3/4 9:12, 客服 写道:\n{quoted}\n{text}"),
        "netease html": markup(
            "<div>{text}</div><p>在 2025-03-04 09:12:00，客服 写道：</p>"
            '<blockquote id="isReplyContent"><div>{other}</div></blockquote>'
        ),
        "wechat": plain("「客服：{other}\n请问还有问题吗」\n- - - - - - - - - - - - - - -\n{text}"),
        "taiwan": plain(
            "{text}\n\n寄件者: 客服\n寄件日期: 2025年3月4日\n收件者: 小雨\n主旨: 諮詢\n\n{other}"
        ),
    },
}

WRAPPINGS = {"english": _ENGLISH, "chinese": _CHINESE}


def wrap_all(texts, language, kind, name=None, seed=0):
    """Wraps each text in the named way, or in one of its kind. A quote is another of the texts."""
    chance, ways = random.Random(seed), WRAPPINGS[language][kind]
    return [ways[name or chance.choice([*ways])](text, chance.choice(texts)) for text in texts]
