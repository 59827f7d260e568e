-- Gives the next round of upkeep to the first worker that asks, at maxmemory too.
-- Keys: upkeep
-- ARGV: the time until the round after it (ms)
return redis.call('SET', Key.upkeep, 1, 'NX', 'PX', ARGV[1])
