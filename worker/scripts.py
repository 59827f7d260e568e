"""The Lua that several of the worker's scripts share."""

from bayesq.protocol.scripts import lua
from bayesq.protocol.wire.fields import PRIVATE

PUBLISHING_LUA = lua(__package__, "publishing", PRIVATE=PRIVATE)
READING_LUA = lua(__package__, "reading")
RETENTION_LUA = lua(__package__, "retention")
