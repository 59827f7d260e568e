#!lua flags=allow-oom
-- Removes a staged model. The learner may adopt it at any moment, so the check is in here.
-- KEYS: the set of staged models, then the model's keys. ARGV: its id
if redis.call('ZREM', KEYS[1], ARGV[1]) == 1 then redis.call('UNLINK', unpack(KEYS, 2)) end
