-- Gives a worker its next entries to classify.
-- Keys: queue, epoch, suspended, rq_suspended, and those of liveness.lua and wakeups.lua
-- ARGV: worker, its timeout (ms), a Suspects of intake.py, "1" if it has entries in hand,
--       "1" if bulk is due whatever the inbox holds, then the queues that it has room for
-- Returns what Intake.read takes, which is nothing while RQ's workers are suspended.
local worker, timeout, suspects, is_holding, is_bulk_due = unpack(ARGV, 1, 5)

keep_alive(worker, timeout)
if redis.call('EXISTS', Key.rq_suspended) == 1 then
  redis.call('SET', Key.suspended, 1, 'PX', 2000)
  return {}
end

local function reply(batches, more, found_suspects, wait_from)
  return {time[1] * 1000000 + time[2], redis.call('GET', Key.epoch) or '', batches,
    more and 1 or 0, found_suspects and 1 or 0, wait_from or {}}
end

-- Finds entries that a dead worker held, that were handed over to this one, or that it was given in
-- a reply that never arrived.
-- Returns their ids, and how many workers have died holding them. Most deaths are not an entry's
-- fault, so entries are tried together after one, and singly from then on.
local function find_orphans(stream)
  local summary = redis.pcall('XPENDING', stream, GROUP)
  if summary.err then
    redis.call('XGROUP', 'CREATE', stream, GROUP, '0')
    return
  end
  for _, holder in ipairs(summary[4] or {}) do
    local heir = string.match(holder[1], '^' .. HANDED_TO .. '(.*)')
    local is_own = holder[1] == worker
    local has_died = not is_own and not heir and is_dead(holder[1])
    if is_own and is_holding ~= '1' or has_died and suspects ~= 'leave'
      or heir and (heir == worker or is_dead(heir))
    then
      local pending, ids = redis.call('XPENDING', stream, GROUP, '-', '+', MOST_ENTRIES, holder[1]), {}
      local deliveries = pending[1][4]
      local crash_count = has_died and deliveries or deliveries - 1
      for i, entry in ipairs(pending) do
        if i > 1 and (crash_count > 1 or entry[4] ~= deliveries) then break end
        ids[i] = entry[1]
      end
      return ids, crash_count
    end
  end
end

local function read_new(stream)
  return gather(function(count)
    local found = redis.call('XREADGROUP', 'GROUP', GROUP, worker, 'COUNT', count, 'STREAMS', stream, '>')
    return found and found[1][2] or {}
  end)
end

local function last_delivered(stream)
  for _, group in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
    if group[2] == GROUP then return group[8] end
  end
end

local has_entries = {}
for _, queue in ipairs({INBOX, BULK}) do
  local stream = Key.queue(queue)
  has_entries[queue] = redis.call('XLEN', stream) > 0
  local ids, crash_count
  if has_entries[queue] then ids, crash_count = find_orphans(stream) end
  if ids and crash_count > 0 and suspects == 'report' then return reply({}, false, true) end
  if ids then
    -- Redis's count of an entry's deliveries keeps its crashes, plus one.
    ids[#ids + 1] = 'RETRYCOUNT'
    ids[#ids + 1] = crash_count + 1
    return reply({{queue, redis.call('XCLAIM', stream, GROUP, worker, 0, unpack(ids)), crash_count}})
  end
end

local batches, more = {}, false
for _, queue in ipairs({unpack(ARGV, 6)}) do
  if has_entries[queue] and (not more or is_bulk_due == '1') then
    local entries, has_more = read_new(Key.queue(queue))
    if #entries > 0 then batches[#batches + 1] = {queue, entries, 0} end
    more = more or has_more
  end
end
if more then return reply(batches, true) end

local wait_from = {last_wakeup()}
for i, queue in ipairs({INBOX, BULK}) do
  wait_from[i + 1] = has_entries[queue] and last_delivered(Key.queue(queue)) or '0'
end
return reply(batches, false, false, wait_from)
