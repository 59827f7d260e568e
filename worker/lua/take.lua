-- Gives a worker its next work: entries to classify, and the learner's lease with feedback.
-- ARGV: key prefix, worker, its timeout (ms), a new turn token ("" if it wants no lease),
--       "1" if its last turn at learning failed, "1" if bulk is due whatever the inbox holds,
--       "1" if it has entries in hand
-- Returns the fields of Turn in turns.py, or nothing while RQ's workers are suspended.
local worker, timeout, turn, failed, bulk_due, holding = unpack(ARGV, 2, 7)
local GROUP, MOST_BYTES, MOST_ENTRIES = 'workers', 65536, 1000

redis.call('ZADD', ns .. 'workers', now + timeout, worker)
if redis.call('EXISTS', 'rq:suspended') == 1 then
  redis.call('SET', ns .. 'suspended', 1, 'PX', 2000) -- for clients that may not read RQ's keys
  return {}
end

local function is_dead(name)
  return name ~= worker and (tonumber(redis.call('ZSCORE', ns .. 'workers', name)) or 0) < now
end

-- Sizes are unknown until read, so `read(count)` asks for more while entries stay small.
local function gather(read, most)
  local entries, bytes, count = {}, 0, 1
  while bytes < MOST_BYTES and #entries < most do
    local page = read(count, entries[#entries])
    for _, entry in ipairs(page) do
      entries[#entries + 1] = entry
      for i = 2, #entry[2], 2 do bytes = bytes + #entry[2][i] end
    end
    if #page < count then return entries, false end
    count = math.max(1, math.min(2 * count, 64, math.floor((MOST_BYTES - bytes) * #entries / (bytes + 1))))
  end
  return entries, true
end

local function read_new(queue)
  if redis.call('XLEN', ns .. queue) == 0 then return {}, false end
  return gather(function(count)
    local reply = redis.call('XREADGROUP', 'GROUP', GROUP, worker, 'COUNT', count, 'STREAMS', ns .. queue, '>')
    return reply and reply[1][2] or {}
  end, MOST_ENTRIES)
end

-- Entries that a dead worker held, or that this one was given in a reply that never arrived.
-- Most deaths are not an entry's fault, so they come back together once, and then one by one.
local function read_orphans(queue)
  local stream = ns .. queue
  if redis.call('XLEN', stream) == 0 then return end
  local summary = redis.pcall('XPENDING', stream, GROUP)
  if summary.err then
    redis.call('XGROUP', 'CREATE', stream, GROUP, '0')
    return
  end
  for _, holder in ipairs(summary[4] or {}) do
    if (holder[1] == worker and holding ~= '1') or is_dead(holder[1]) then
      local pending = redis.call('XPENDING', stream, GROUP, '-', '+', MOST_ENTRIES, holder[1])
      local deliveries = pending[1][4] + (holder[1] == worker and 0 or 1)
      local claim = {stream, GROUP, worker, 0}
      for i, entry in ipairs(pending) do
        if i > 1 and (deliveries > 2 or entry[4] ~= pending[1][4]) then break end
        claim[#claim + 1] = entry[1]
      end
      claim[#claim + 1] = 'RETRYCOUNT'
      claim[#claim + 1] = deliveries
      return redis.call('XCLAIM', unpack(claim)), deliveries - 1
    end
  end
end

local function last_delivered(queue)
  if redis.call('XLEN', ns .. queue) == 0 then return '0' end
  for _, group in ipairs(redis.call('XINFO', 'GROUPS', ns .. queue)) do
    if group[2] == GROUP then return group[8] end
  end
  return '0'
end

-- Returns the lease if it is granted, and the id after which new feedback should wake the worker.
local function lease()
  if turn == '' then return end
  if redis.call('XLEN', ns .. 'feedback') == 0 then return nil, '0' end
  local owner, strikes, scanned = unpack(redis.call('HMGET', ns .. 'learner', 'owner', 'strikes', 'scanned'))
  if owner and owner ~= worker and not is_dead(owner) then return end
  strikes = (tonumber(strikes) or 0) + ((owner and owner ~= worker or failed == '1') and 1 or 0)
  -- While learning is paused, only what frees memory is served, from past what was looked at.
  local paused = redis.call('EXISTS', ns .. 'paused')
  local start = paused == 1 and scanned or '0'
  local entries = gather(function(count, last)
    return redis.call('XRANGE', ns .. 'feedback', '(' .. (last and last[1] or start), '+', 'COUNT', count)
  end, strikes > 0 and 1 or MOST_ENTRIES)
  if #entries == 0 then return nil, start end
  redis.call('HSET', ns .. 'learner', 'owner', worker, 'turn', turn, 'strikes', strikes)
  local progress = redis.call('HGET', ns .. 'learner', (start == '0' and 'progress ' or 'ahead ') .. entries[1][1])
  return {entries, strikes, paused, scanned or '0-0', progress}, entries[#entries][1]
end

local function reply(inbox, bulk, strikes, granted, wake_after, more)
  return {time[1] * 1000000 + time[2], redis.call('GET', ns .. 'epoch') or '',
    redis.call('LLEN', 'rq:queue:' .. string.sub(ns, 1, -2)), inbox, bulk, strikes, granted or {}, wake_after or {},
    more and 1 or 0}
end

-- What a worker died on is tried with nothing else, so that the next death has few suspects.
for _, queue in ipairs({'inbox', 'bulk'}) do
  local orphan, strikes = read_orphans(queue)
  if orphan then return reply(queue == 'inbox' and orphan or {}, queue == 'bulk' and orphan or {}, strikes) end
end
local granted, feedback_after = lease()
if granted and granted[2] > 0 then return reply({}, {}, 0, granted) end

local inbox, more = read_new('inbox')
local bulk = {}
if not more or bulk_due == '1' then
  local more_bulk
  bulk, more_bulk = read_new('bulk')
  more = more or more_bulk
end
if more then return reply(inbox, bulk, 0, granted, nil, true) end
local bell = redis.call('XREVRANGE', ns .. 'bell', '+', '-', 'COUNT', 1)[1]
return reply(inbox, bulk, 0, granted,
  {bell and bell[1] or '0', last_delivered('inbox'), last_delivered('bulk'), feedback_after})
