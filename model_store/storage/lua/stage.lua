-- Writes part of a model that has no name yet.
-- Keys: staged, and those of write.lua
-- ARGV: a Change (MessagePack)
local change = cmsgpack.unpack(ARGV[1])
-- An import that was cleared away must not carry on with a part.
if change.after ~= '' and not redis.call('ZSCORE', Key.staged, change.id) then return 0 end
redis.call('ZADD', Key.staged, time[1], change.id)
write_model(change)
return 1
