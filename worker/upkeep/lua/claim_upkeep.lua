-- Gives the next round of upkeep to the first worker that asks, at maxmemory too.
-- Keys: upkeep
-- ARGV: the time until the round after it (ms)
-- More than that is left only after the clock has stepped back.
if redis.call('PTTL', Key.upkeep) > tonumber(ARGV[1]) then redis.call('DEL', Key.upkeep) end
return redis.call('SET', Key.upkeep, 1, 'NX', 'PX', ARGV[1])
