-- Trims streams by age and size, never past what a consumer group still needs.
-- Keys: sizes, replies, reply_sizes, stalled
-- ARGV: kind, the byte budget of each, retention (ms), then the streams
-- The kind is "results", "aside" (rejected or dead), "replies" (reply_to streams), or "surplus"
-- (reply_to streams that give way, in order, until all of them together fit one budget).
-- Returns the streams to call it again with; the work of one call is bounded.
local kind, budget, retention = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local IDLE_CONSUMER_MS, MOST_BYTES, MOST_ENTRIES = 3600000, 4194304, 5000
local are_replies = kind == 'replies' or kind == 'surplus'
local oldest = string.format('%d-0', math.max(now - retention, 0))
local bytes_left, entries_left = MOST_BYTES, MOST_ENTRIES

local function successor(id)
  local ms, seq = string.match(id, '(%d+)-(%d+)')
  return ms .. '-' .. (seq + 1)
end

local function accounted(stream)
  return tonumber(redis.call('HGET', Key.reply_sizes, stream)) or 0
end

-- Notes how much of a stream could give way; without a size, that it is gone.
local function account(stream, size)
  if kind == 'results' then redis.call('HSET', Key.sizes, 'results', size or 0) end
  if not are_replies then return end
  local change = (size or 0) - accounted(stream)
  if change ~= 0 then redis.call('HINCRBY', Key.sizes, 'replies', change) end
  if size then return redis.call('HSET', Key.reply_sizes, stream, size) end
  redis.call('HDEL', Key.reply_sizes, stream)
  redis.call('ZREM', Key.replies, stream)
end

-- Returns the oldest id that a group needs, that group, and about how many entries it needs.
-- Drops idle consumers on the way.
local function first_needed(stream)
  local floor, holder, behind
  for _, group in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
    local name, pending, delivered, lag = group[2], group[6], group[8], group[12]
    local needed = pending > 0 and redis.call('XPENDING', stream, name)[2] or successor(delivered)
    if not floor or is_before(needed, floor) then
      floor, holder, behind = needed, name, pending + (lag or math.huge)
    end
    for _, consumer in ipairs(redis.call('XINFO', 'CONSUMERS', stream, name)) do
      if consumer[4] == 0 and consumer[6] > IDLE_CONSUMER_MS then
        redis.call('XGROUP', 'DELCONSUMER', stream, name, consumer[2])
      end
    end
  end
  return floor, holder, behind
end

-- Drops what is too old, and at least `excess` bytes, as far as `floor` allows.
-- Returns about how many bytes went, and "done", "held" (by the floor) or "more".
local function drop_oldest(stream, excess, floor)
  local freed, seen, last, outcome = 0, 0, nil, 'more'
  while outcome == 'more' and freed < bytes_left and seen < entries_left do
    local count = seen == 0 and 1 or math.max(1, math.min(200, math.floor(262144 * seen / freed)))
    local page = redis.call('XRANGE', stream, last and '(' .. last or '-', '+', 'COUNT', count)
    if #page == 0 then outcome = 'done' end
    for _, entry in ipairs(page) do
      if floor and not is_before(entry[1], floor) then outcome = 'held' break end
      if freed >= excess and not is_before(entry[1], oldest) then outcome = 'done' break end
      last, seen, freed = entry[1], seen + 1, freed + 16
      for i = 2, #entry[2], 2 do freed = freed + #entry[2][i] + 2 end
    end
  end
  if last then redis.call('XTRIM', stream, 'MINID', successor(last)) end
  bytes_left, entries_left = bytes_left - freed, entries_left - seen
  return freed, outcome
end

-- Returns whether more is due.
local function trim(stream, surplus)
  redis.call('HDEL', Key.stalled, stream)
  if redis.call('TYPE', stream).ok ~= 'stream' then
    account(stream)
    return false
  end
  local floor, holder, behind = first_needed(stream)
  local size = redis.call('MEMORY', 'USAGE', stream, 'SAMPLES', 0)
  local freed, outcome = drop_oldest(stream, math.max(size - budget, surplus), floor)
  local length, kept = redis.call('XLEN', stream), math.max(size - freed, 0)
  if outcome == 'held' and kept > budget and kind ~= 'aside' then
    redis.call('HSET', Key.stalled, stream, 'consumer group ' .. cjson.encode(holder) .. ' has left '
      .. stream .. ' full of unacknowledged answers: consume them, or see `bayesq groups drop`')
  end
  if are_replies and length == 0 and not floor then
    redis.call('UNLINK', stream)
    account(stream)
  else
    -- What a group still needs is left out, or a stalled one would empty every other stream.
    local free = outcome == 'held' and 0 or math.max(length - (behind or 0), 0)
    account(stream, math.floor(kept * free / math.max(length, 1)))
  end
  return outcome == 'more'
end

local again = {}
for at = 4, #ARGV do
  local surplus = 0
  if kind == 'surplus' then
    surplus = (tonumber(redis.call('HGET', Key.sizes, 'replies')) or 0) - budget
    if surplus <= 0 then return {} end
  end
  if #again > 0 or trim(ARGV[at], surplus) then again[#again + 1] = ARGV[at] end
end
return again
