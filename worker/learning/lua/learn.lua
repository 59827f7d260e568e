-- Applies a slice of feedback: the model's change, the answers and the learner's notes, together.
-- Keys: learner, feedback, tokens, staged, rejected, dead, and those of the libraries before it
-- ARGV: a Write of write.py (MessagePack), the fencing token, the next one, the id to read after
-- Returns {whether the lease is still held, a status}, or nothing if it was lost before.
local write, token, next_token, read_after = cmsgpack.unpack(ARGV[1]), unpack(ARGV, 2)

-- XDEL leaves an entry's bytes among its neighbours', so a stream is rewritten while that is quick.
local function purge(stream, ids)
  call_many('XDEL', stream, ids)
  local length = redis.call('XLEN', stream)
  if length == 0 or length > 2000 or #redis.call('XINFO', 'GROUPS', stream) > 0
    or (tonumber(redis.pcall('MEMORY', 'USAGE', stream, 'SAMPLES', 0)) or math.huge) > 2097152
  then return end
  local entries = redis.call('XRANGE', stream, '-', '+')
  redis.call('DEL', stream)
  for _, entry in ipairs(entries) do redis.call('XADD', stream, entry[1], unpack(entry[2])) end
end

-- The guard. The token changes with each write, so it also catches a Redis that lost some.
if redis.call('HGET', Key.learner, 'token') ~= token then return {} end

-- Two things can change under the learner. It then starts over, as if it had lost the lease.
if write.change and write.change.is_staged and not redis.call('ZSCORE', Key.staged, write.change.id)
  or write.purge and is_before(write.purge.last_dead_letter, last_entry(Key.dead) or '0-0')
then return {} end

if write.change then write_model(write.change) end
if write.erasures then write_erasures(write.erasures) end
for _, each in ipairs(write.erase) do
  erase_before(write.model, each.id, each.position, each.why, each.may_be_queued)
end
for stream, ids in pairs(write.purge and write.purge.entries or {}) do purge(stream, ids) end
set_aside(Key.rejected, write.rejected)
set_aside(Key.dead, write.dead)
count(write.counters)

local retry_keys = {}
for _, done in ipairs(write.answers) do
  if done.reply_to ~= '' then publish(done.reply_to, done.fields) end
  if done.retry_key ~= '' then
    redis.call('HSET', Key.tokens(FEEDBACK), done.retry_key, done.entry)
    retry_keys[#retry_keys + 1] = done.retry_key
  end
end
retire_tokens(FEEDBACK, retry_keys)
call_many('XDEL', Key.feedback, write.served)
if write.follow_up ~= '' then queue_maintenance(write.model, write.follow_up) end

local is_held = not write.release and redis.call('XLEN', Key.feedback) > 0
if redis.call('XLEN', Key.feedback) == 0 then
  redis.call('DEL', Key.learner)
else
  for name, value in pairs(write.notes) do
    if value == '' then redis.call('HDEL', Key.learner, name) else redis.call('HSET', Key.learner, name, value) end
  end
  redis.call('HSET', Key.learner, 'token', next_token)
  if write.release then redis.call('HDEL', Key.learner, 'owner', 'token') end
end
return {is_held and 1 or 0, status(is_held and read_after or '')}
