-- Orders the texts sent under one id, among themselves and against feedback.
--
-- A version is one such text. Its pointer is "<place> <queue> <entry> <last feedback>", the last
-- being the newest feedback entry at the time of its answer. `ids` has an id's newest version, and
-- `superseded` the older ones, for as long as feedback waits that may mean them.
--
-- A position says when a piece of feedback was sent: "<its entry> <inbox> <bulk>", with the newest
-- entry that was then waiting in each queue. After a plain XADD, it is only "<its entry>".
-- Keys: ids, superseded, erase_on_arrival, feedback, and those of records.lua
local MOST_VERSIONS, NOT_ANSWERED = 1000, '99999999999999999-0'

local function milliseconds(entry)
  return tonumber(string.match(entry, '^%d+'))
end

local function parse_version(pointer)
  local queue, entry, last_feedback = string.match(pointer, '^%S+ (%a+) (%S+) (%S+)$')
  if queue then return {pointer = pointer, queue = queue, entry = entry, last_feedback = last_feedback} end
  -- Format 1 has the entry's time, and nothing else.
  local ms = string.match(pointer, ' (%d+)%d%d%d$')
  return {pointer = pointer, entry = ms .. '-0', last_feedback = '0-0', time = 1000 * ms + 999}
end

-- For a text that a client's `submit` has queued.
local function waiting_version(mark)
  local queue, entry = string.match(mark, '^(%a+) (%S+)$')
  return {queue = queue, entry = entry, last_feedback = NOT_ANSWERED}
end

-- Whether a text was sent before a piece of feedback. The clock is asked only where nothing else
-- can tell. `if_in_doubt` is the answer within one millisecond, and after the clock has stepped back.
local function precedes(version, position, if_in_doubt)
  local entry, inbox, bulk = string.match(position, '^(%S+) ?(%S*) ?(%S*)$')
  if is_before(version.last_feedback, entry) then return true end
  if inbox ~= '' and version.queue ~= JOB then
    return not is_before(version.queue == INBOX and inbox or bulk, version.entry)
  end
  local sent, asked = milliseconds(version.entry), milliseconds(entry)
  if sent == asked or math.max(sent, asked) > now then return if_in_doubt end
  return sent < asked
end

-- Oldest first.
local function read_versions(field, newest)
  local versions = {}
  for pointer in string.gmatch(redis.call('HGET', Key.superseded, field) or '', '[^\n]+') do
    versions[#versions + 1] = parse_version(pointer)
  end
  newest = newest or redis.call('HGET', Key.ids, field)
  if newest then versions[#versions + 1] = parse_version(newest) end
  return versions
end

-- Answers can come in another order than their requests. `is_later` may know of some old ones.
local function insert_version(versions, new, is_later)
  local function is_newer_than(old)
    if is_later and is_later(old) then return false end
    if new.queue == JOB then return true end
    if new.queue == old.queue then return not is_before(new.entry, old.entry) end
    return milliseconds(new.entry) >= milliseconds(old.entry) or milliseconds(old.entry) > now
  end
  local at = #versions
  while at > 0 and not is_newer_than(versions[at]) do at = at - 1 end
  table.insert(versions, at + 1, new)
end

local oldest_feedback
-- Stores an id's versions. Erases those that are superseded for all feedback that can still come.
local function write_versions(field, versions)
  oldest_feedback = oldest_feedback or first_entry(Key.feedback) or NOT_ANSWERED
  local first, kept = #versions, {}
  while first > math.max(1, #versions - MOST_VERSIONS)
    and not is_before(versions[first].last_feedback, oldest_feedback)
  do first = first - 1 end
  for at = 1, #versions - 1 do
    if at < first then erase_text(parse_place(versions[at].pointer)) else kept[#kept + 1] = versions[at].pointer end
  end
  redis.call('HSET', Key.ids, field, versions[#versions].pointer)
  if #kept == 0 then return redis.call('HDEL', Key.superseded, field) end
  redis.call('HSET', Key.superseded, field, table.concat(kept, '\n'))
end

-- An order to erase on arrival is "<why> <made> <inbox> <bulk> <position>". It is "forget" or
-- "replace", and stands until the queues have been served up to those two entries.
local function parse_order(order)
  local why, made, inbox, bulk, position = string.match(order or '', '^(%a+) (%d+) (%S+) (%S+) (.*)$')
  return why and {why = why, made = tonumber(made), [INBOX] = inbox, [BULK] = bulk, position = position}
end

local function is_erased_by(order, version)
  order = parse_order(order)
  return order and precedes(version, order.position, order.why == 'forget')
end

-- Erases the texts sent under an id before `position`: now, or when they are answered.
local function erase_before(model, id, position, why, may_be_queued)
  local field = id_field(model, id)
  erase_text(made_up_place(model, id))
  for _, version in ipairs(read_versions(field)) do
    if precedes(version, position, why == 'forget') then erase_text(parse_place(version.pointer)) end
  end
  if not may_be_queued then return end
  local earlier = parse_order(redis.call('HGET', Key.erase_on_arrival, field))
  if earlier then
    why = earlier.why == 'forget' and earlier.why or why
    position = is_before(position, earlier.position) and earlier.position or position
  end
  local queued = (last_entry(Key.inbox) or '0-0') .. ' ' .. (last_entry(Key.bulk) or '0-0')
  redis.call('HSET', Key.erase_on_arrival, field, string.format('%s %d %s %s', why, now, queued, position))
end
