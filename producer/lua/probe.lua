-- Tells a waiting client why no answer has come.
-- ARGV: key prefix, then the queue and retry key of its oldest request, if it has one
-- Returns {live workers, whether they are suspended, why learning is paused, the request's state}.
local queue, retry_key = ARGV[2], ARGV[3]
local state = 'unknown'
local entry = queue and redis.call('HGET', ns .. 'tokens:' .. queue, retry_key)
if entry then
  state = #redis.call('XRANGE', ns .. queue, entry, entry) > 0 and 'waiting' or 'answered'
end
return {
  redis.call('ZCOUNT', ns .. 'workers', now, '+inf'),
  redis.call('EXISTS', ns .. 'suspended'),
  redis.call('GET', ns .. 'paused'),
  state,
}
