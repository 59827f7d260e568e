-- Trims one stream of answers by age and size, never past what a consumer group still needs.
-- ARGV: key prefix, stream, byte budget, retention (ms), "1" for a reply_to stream,
--       the size to trim to, which is the budget or less
-- Returns "more" if it should be called again, "held" if a group keeps it over budget, or "done".
local stream, budget, retention, is_reply = ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4]), ARGV[5] == '1'
local target = tonumber(ARGV[6])
local IDLE_CONSUMER_MS, MOST_BYTES, MOST_ENTRIES = 3600000, 4194304, 5000

local function before(a, b)
  local a_ms, a_seq = string.match(a, '(%d+)-(%d+)')
  local b_ms, b_seq = string.match(b, '(%d+)-(%d+)')
  return tonumber(a_ms) < tonumber(b_ms) or a_ms == b_ms and tonumber(a_seq) < tonumber(b_seq)
end

local function successor(id)
  local ms, seq = string.match(id, '(%d+)-(%d+)')
  return ms .. '-' .. (seq + 1)
end

local function account(size)
  if not is_reply then return end
  local old = tonumber(redis.call('HGET', ns .. 'replies:sizes', stream)) or 0
  if size ~= old then redis.call('HINCRBY', ns .. 'sizes', 'replies', size - old) end
  if size > 0 then
    redis.call('HSET', ns .. 'replies:sizes', stream, size)
  else
    redis.call('HDEL', ns .. 'replies:sizes', stream)
    redis.call('ZREM', ns .. 'replies', stream)
  end
end

redis.call('HDEL', ns .. 'stalled', stream)
if redis.call('TYPE', stream).ok ~= 'stream' then
  account(0)
  return 'done'
end

local groups, floor, holder = redis.call('XINFO', 'GROUPS', stream), nil, nil
for _, group in ipairs(groups) do
  local name = group[2]
  local needed = group[6] > 0 and redis.call('XPENDING', stream, name)[2] or successor(group[8])
  if not floor or before(needed, floor) then floor, holder = needed, name end
  for _, consumer in ipairs(redis.call('XINFO', 'CONSUMERS', stream, name)) do
    if consumer[4] == 0 and consumer[6] > IDLE_CONSUMER_MS then
      redis.call('XGROUP', 'DELCONSUMER', stream, name, consumer[2])
    end
  end
end

local size = redis.call('MEMORY', 'USAGE', stream, 'SAMPLES', 0)
local oldest = string.format('%d-0', math.max(now - retention, 0))
local freed, seen, last, outcome = 0, 0, nil, 'more'
while outcome == 'more' and freed < MOST_BYTES and seen < MOST_ENTRIES do
  local count = seen == 0 and 1 or math.max(1, math.min(200, math.floor(262144 * seen / freed)))
  local page = redis.call('XRANGE', stream, last and '(' .. last or '-', '+', 'COUNT', count)
  if #page == 0 then outcome = 'done' end
  for _, entry in ipairs(page) do
    local over = size - freed > target
    if not over and not before(entry[1], oldest) then outcome = 'done' break end
    if floor and not before(entry[1], floor) then outcome = over and 'held' or 'done' break end
    last, seen, freed = entry[1], seen + 1, freed + 16
    for i = 2, #entry[2], 2 do freed = freed + #entry[2][i] + 2 end
  end
end
if last then redis.call('XTRIM', stream, 'MINID', successor(last)) end

if outcome == 'held' and size - freed > budget then
  redis.call('HSET', ns .. 'stalled', stream, 'consumer group ' .. cjson.encode(holder) .. ' has left '
    .. stream .. ' full of unacknowledged answers: consume them, or see `bayesq groups drop`')
end
if is_reply and #groups == 0 and redis.call('XLEN', stream) == 0 then
  redis.call('UNLINK', stream)
  account(0)
else
  account(math.max(size - freed, 1))
end
return outcome
