-- Makes a worker the learner, if feedback waits and no live worker is.
-- Keys: learner, feedback, rq_suspended, and those of liveness.lua and status.lua
-- ARGV: worker, its timeout (ms), its first fencing token, "1" if its last step raised an error
-- Returns {"idle"}, {"taken"}, or {"granted", the learner's hash, a status}.
local worker, timeout, token, has_failed = unpack(ARGV)
if redis.call('XLEN', Key.feedback) == 0 then return {'idle'} end
local owner, suspect = unpack(redis.call('HMGET', Key.learner, 'owner', SUSPECT))
local is_takeover = owner and owner ~= worker
if redis.call('EXISTS', Key.rq_suspended) == 1 or is_takeover and not is_dead(owner) then
  return {'taken'}
end

-- The last learner crashed. If it had named the model that it was working on, that is to blame.
if is_takeover or has_failed == '1' then
  redis.call('HSET', Key.learner, ISOLATING, ISOLATED_WRITES)
  if suspect then redis.call('HINCRBY', Key.learner, crashes(suspect), 1) end
end
redis.call('HDEL', Key.learner, SUSPECT)
redis.call('HSET', Key.learner, 'owner', worker, 'token', token)
keep_alive(worker, timeout)
return {'granted', redis.call('HGETALL', Key.learner), status('0')}
