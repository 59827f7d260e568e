"""The Lua that several of the worker's scripts share."""

from bayesq.protocol.keys import BULK, INBOX
from bayesq.protocol.scripts import lua
from bayesq.protocol.wire.fields import ENTRIES_LUA, PRIVATE
from bayesq.protocol.wire.records import RECORDS_LUA

JOB = "job"  # in place of a queue, for a text that came as an RQ job

PUBLISHING_LUA = lua(__package__, "publishing", PRIVATE=PRIVATE)
READING_LUA = lua(__package__, "reading")
VERSIONS_LUA = "\n".join(
    [ENTRIES_LUA, RECORDS_LUA, lua(__package__, "versions", INBOX=INBOX, BULK=BULK, JOB=JOB)]
)
