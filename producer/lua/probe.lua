-- Tells a waiting client why no answer has come.
-- Keys: tokens, queue, workers, suspended, learning_paused
-- ARGV: the queue and retry key of its oldest request, if it has one
-- Returns a ServiceState of calls/session.py.
local queue, retry_key = unpack(ARGV)
local state = 'unknown'
local entry = queue and redis.call('HGET', Key.tokens(queue), retry_key)
if entry then
  state = #redis.call('XRANGE', Key.queue(queue), entry, entry) > 0 and 'waiting' or 'answered'
end
return {
  redis.call('ZCOUNT', Key.workers, now, '+inf'),
  redis.call('EXISTS', Key.suspended),
  queue == FEEDBACK and redis.call('GET', Key.learning_paused),
  state,
}
