-- Applies a slice of feedback: the model's change, the answers and the learner's place, together.
-- Follows the model store's write.lua and publishing.lua.
-- ARGV: key prefix, a Write of learning/lease.py (MessagePack)
-- Returns the strikes that stand, or -1 if the lease is lost and nothing was written.
local write = cmsgpack.unpack(ARGV[2])
local learner, feedback = ns .. 'learner', ns .. 'feedback'
local SUSPECTS = 1000 -- the most examples that share a write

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
if redis.call('HGET', learner, 'turn') ~= write.turn then return -1 end

if write.change then write_model(ns, write.change) end
for _, id in ipairs(write.erase) do
  local field = write.model .. '\n' .. id
  erase_text(locate(write.model, id))
  erase_text(made_up_place(write.model, id))
  local mark = redis.call('HGET', ns .. 'awaited', field)
  if mark and not string.find(mark, ' forgotten$') then
    redis.call('HSET', ns .. 'awaited', field, mark .. ' forgotten')
  end
end
for stream, ids in pairs(write.purge) do purge(ns .. stream, ids) end
set_aside('rejected', write.rejected)
set_aside('dead', write.dead)
count(write.counters)

local retry_keys = {}
for _, done in ipairs(write.finished) do
  if done.reply_to ~= '' then publish(done.reply_to, done.answer) end
  if done.retry_key ~= '' then
    redis.call('HSET', ns .. 'tokens:feedback', done.retry_key, done.entry)
    retry_keys[#retry_keys + 1] = done.retry_key
  end
  redis.call('HDEL', learner, 'progress ' .. done.entry, 'ahead ' .. done.entry)
  if not done.stays then
    redis.call('XDEL', feedback, done.entry)
    if redis.call('HGET', learner, 'scanned') == done.entry then redis.call('HDEL', learner, 'scanned') end
  end
end
retire_tokens('feedback', retry_keys)
if #write.follow_up > 0 then redis.call('XADD', feedback, '*', unpack(write.follow_up)) end

-- After a death one strike stands, which keeps examples apart, until all that may have shared
-- the fatal write have passed. Otherwise each of them would cost another worker.
local is_empty = redis.call('XLEN', feedback) == 0
local wary = not is_empty and redis.call('HGET', learner, 'strikes') ~= '0'
  and redis.call('HINCRBY', learner, 'cleared', 1) < SUSPECTS
local strikes = wary and 1 or 0
if not wary then redis.call('HDEL', learner, 'cleared') end

redis.call('HSET', learner, 'turn', write.next_turn, 'strikes', strikes, unpack(write.place))
if write.release then redis.call('HDEL', learner, 'owner', 'turn') end
if is_empty then redis.call('DEL', learner) end
return strikes
