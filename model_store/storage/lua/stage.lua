-- Writes part of a model that has no name yet. Follows write.lua.
-- ARGV: key prefix, change (MessagePack)
local ns, change = ARGV[1], cmsgpack.unpack(ARGV[2])
-- An import that stalled for so long that it was cleared away must not carry on with a part.
if change.after ~= '' and not redis.call('ZSCORE', ns .. 'staged', change.id) then return 0 end
redis.call('ZADD', ns .. 'staged', redis.call('TIME')[1], change.id)
write_model(ns, change)
return 1
