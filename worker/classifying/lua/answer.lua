-- Publishes answers, retains their texts, counts them and acknowledges their entries, or does
-- none of that.
-- Keys: queue, tokens, record, awaited, unsure, dead, and those of the libraries before it
-- ARGV: a Commit of commit.py (MessagePack), the counters of retries and of dead letters,
--       then each record's bytes
-- Returns the entries that must be left out; if there are any, nothing was published.
local commit, retries_counter, dead_counter = cmsgpack.unpack(ARGV[1]), ARGV[2], ARGV[3]
local stream, entries = Key.queue(commit.queue), commit.entries
local MOST_UNSURE = 1000

local kind = redis.call('TYPE', Key.results).ok
if kind ~= 'stream' and kind ~= 'none' then
  return redis.error_reply('WRONGTYPE ' .. Key.results .. ' is not a stream')
end

local function acknowledge(ids)
  call_many('XACK', stream, ids, GROUP)
  call_many('XDEL', stream, ids)
end

-- The guard: a worker that was taken for dead no longer owns its entries.
local function lost_entries()
  local owned, lost = {}, {}
  local pending = redis.call('XPENDING', stream, GROUP, entries[1], entries[#entries], 2 * #entries + 1000, commit.worker)
  for _, entry in ipairs(pending) do owned[entry[1]] = true end
  for _, entry in ipairs(entries) do
    if not owned[entry] then lost[#lost + 1] = entry end
  end
  return lost
end

-- The first entry to claim a token is the request; any other is a retry of it.
local function drop_retries()
  local retries, tokens = {}, Key.tokens(commit.queue)
  for i, key in ipairs(commit.retry_keys) do
    local first = key ~= '' and redis.call('HGET', tokens, key)
    if key ~= '' and not first then redis.call('HSET', tokens, key, entries[i]) end
    if first and first ~= entries[i] then retries[#retries + 1] = entries[i] end
  end
  if #retries > 0 then
    acknowledge(retries)
    count({[retries_counter] = #retries})
  end
  return retries
end

local committed = {}
for _, entry in ipairs(entries) do committed[entry] = true end

-- Makes each text of a record a version of its id. Returns the positions of those that it erased,
-- since they were forgotten or replaced while they waited.
local last_feedback
local function index(record)
  local fields = record.fields
  last_feedback = last_feedback or ' ' .. last_added(Key.feedback)
  local function values_in(key)
    return redis.call('EXISTS', key) == 1 and call_many('HMGET', key, fields) or {}
  end
  local olds, marks, orders = values_in(Key.ids), values_in(Key.awaited), values_in(Key.erase_on_arrival)
  local firsts, seen, again, served, erased = {}, {}, {}, {}, {}
  for i, field in ipairs(fields) do
    local pointer = record.pointers[i] .. last_feedback
    local is_later
    if orders[i] and is_erased_by(orders[i], parse_version(pointer)) then
      is_later = function(old) return not is_erased_by(orders[i], old) end
      local _, position = parse_place(pointer)
      erase_text(record.name, position)
      erased[position] = true
    end
    if olds[i] or seen[field] then
      again[#again + 1] = {field, pointer, is_later}
    else
      firsts[#firsts + 1], firsts[#firsts + 2], seen[field] = field, pointer, true
    end
    local waiting = marks[i] and waiting_version(marks[i])
    if waiting and waiting.queue == commit.queue and committed[waiting.entry] then served[#served + 1] = field end
  end
  call_many('HSET', Key.ids, firsts)
  call_many('HDEL', Key.awaited, served)
  for _, each in ipairs(again) do
    local versions = read_versions(each[1])
    insert_version(versions, parse_version(each[2]), each[3])
    write_versions(each[1], versions)
  end
  return erased
end

if #entries > 0 then
  local left_out = lost_entries()
  if #left_out == 0 then left_out = drop_retries() end
  if #left_out > 0 then return left_out end
end

local erased = {}
for i, record in ipairs(commit.records) do
  redis.call('SET', Key.record(record.name), ARGV[3 + i])
  add_record(commit.queue, record.model, record.name, record.bytes)
  if #record.fields > 0 then erased = index(record) end
  if record.for_review then
    redis.call('LPUSH', Key.unsure, record.name)
    redis.call('LTRIM', Key.unsure, 0, MOST_UNSURE - 1)
  end
end
for i, fields in ipairs(commit.answers) do
  if not publish(commit.reply_tos[i], fields) then publish('', fields) end
end
-- Dead letters come from a commit of one request, and are in the order of its texts.
for i, letter in ipairs(commit.dead) do
  if not erased[i - 1] then
    set_aside(Key.dead, {letter})
    count({[dead_counter] = 1})
  end
end
count(commit.counters)
retire_tokens(commit.queue, commit.retry_keys)
acknowledge(entries)
trim_to_budget(commit.queue, commit.budget)
return {}
