"""What people and programs call the columns of a text, a subject and a label."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

# As in "Ticket text", "Assignment group" and "用户问题描述"
QUALIFIERS = (
    "(?:ticket|customer|user|issue|case|e?mail|message|review|feedback|support|full|raw|request|"
    "incident|complaint|assignment|assigned|"
    "工单|客户|用户|问题|反馈|评论|评价|留言|消息|邮件|投诉|咨询|新闻|文本|所属|处理|一级|二级|三级)*"
)


@dataclass(frozen=True)
class Role:
    """Patterns of folded names, from the surest to those that only hint."""

    plain: str
    usual: str
    hints: str = ""  # besides a name that holds a usual one

    def is_plain(self, name: str) -> bool:
        return fold(name) in self.plain.split("|")

    def is_usual(self, name: str) -> bool:
        return len(name) < 200 and bool(self._usual.fullmatch(fold(name)))

    def is_hinted(self, name: str) -> bool:
        return bool(self._hinted.search(fold(name)))

    @cached_property
    def _usual(self) -> re.Pattern[str]:
        return re.compile(f"{QUALIFIERS}(?:{self.plain}|{self.usual})s?")

    @cached_property
    def _hinted(self) -> re.Pattern[str]:
        return re.compile("|".join(filter(None, (self.plain, self.usual, self.hints))))


TEXT = Role(
    "text|文本",
    "body|content|message|description|comment|review|sentence|utterance|query|question|feedback|"
    "tweet|document|[ei]nquiry|原话|诉求|内容|正文|描述|评论|留言|消息|句子|问题|反馈|內容",
    "narrative|detail|详情",
)
SUBJECT = Role("subject|主题|主旨", "title|shortdescription|summary|headline|标题|摘要|標題")
LABEL = Role(
    "label|标签",
    "category|categories|class|intent|topic|tag|type|target|sentiment|labelname|"
    "group|team|queue|department|类别|分类|类型|类目|意图|情感|部门|團隊|团队|標籤|類別|分類",
    "choice|component|reason|组|原因",
)
# These recur as labels do, but are seldom what a model is to learn.
BOOKKEEPING = re.compile(
    "status|state|priority|date|time|created|updated|channel|source|lang|split|name|author|"
    "customer|user|agent|assignee|annotator|subject|title|stage|confidence|id$|"
    "状态|优先级|日期|时间|渠道|来源|标题"
)
# The text of a survey, but on a ticket what an agent added
REMARK = re.compile("comments?|feedback|反馈")
REPLY = re.compile("reply|answer|response|resolution|回复|答复|回答")


def fold(name: str) -> str:
    """A name without what people vary in it: case, width, spaces, underscores and hyphens."""
    return re.sub(r"[\s_\-\u200b\ufeff]", "", unicodedata.normalize("NFKC", name)).casefold()
