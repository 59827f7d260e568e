-- Removes a staged model. The learner may give it a name at any moment, so the check is in here.
-- Keys: staged, and the model's own
-- ARGV: its id, then its keys
if redis.call('ZREM', Key.staged, ARGV[1]) == 1 then redis.call('UNLINK', unpack(ARGV, 2)) end
