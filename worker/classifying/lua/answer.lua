-- Publishes answers, retains their texts, counts them and acknowledges their entries, or does
-- none of that.
-- Keys: queue, tokens, record, records, sizes, ids, awaited, unsure, dead, and those of publishing.lua
-- ARGV: a Commit of commit.py (MessagePack), the counter of retries, then each record's bytes
-- Returns the entries that must be left out; if there are any, nothing was published.
local commit, retries_counter = cmsgpack.unpack(ARGV[1]), ARGV[2]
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

-- Points each id at its newest submission, and erases the text of the other one.
local function index(record)
  local fields, pointers, updates, served = record.fields, record.pointers, {}, {}
  local olds = call_many('HMGET', Key.ids, fields)
  local marks = redis.call('EXISTS', Key.awaited) == 1 and call_many('HMGET', Key.awaited, fields) or {}
  for i, field in ipairs(fields) do
    local old, new, mark = olds[i], pointers[i], marks[i]
    if old and pointer_order(old) > pointer_order(new) then
      erase_text(parse_place(new))
    else
      if old then erase_text(parse_place(old)) end
      updates[#updates + 1] = field
      updates[#updates + 1] = new
    end
    local queue, entry, note = string.match(mark or '', '^(%a+) (%S+)(.*)$')
    if queue == commit.queue and committed[entry] then
      served[#served + 1] = field
      if note ~= '' then erase_text(parse_place(new)) end -- forgotten while it waited
    end
  end
  call_many('HSET', Key.ids, updates)
  call_many('HDEL', Key.awaited, served)
end

if #entries > 0 then
  local left_out = lost_entries()
  if #left_out == 0 then left_out = drop_retries() end
  if #left_out > 0 then return left_out end
end

for i, record in ipairs(commit.records) do
  redis.call('SET', Key.record(record.name), ARGV[2 + i])
  redis.call('RPUSH', Key.records(commit.queue), string.format('%s %d %d', record.name, now, record.bytes))
  redis.call('HINCRBY', Key.sizes, commit.queue, record.bytes)
  if #record.fields > 0 then index(record) end
  if record.for_review then
    redis.call('LPUSH', Key.unsure, record.name)
    redis.call('LTRIM', Key.unsure, 0, MOST_UNSURE - 1)
  end
end
for i, fields in ipairs(commit.answers) do
  if not publish(commit.reply_tos[i], fields) then publish('', fields) end
end
set_aside(Key.dead, commit.dead)
count(commit.counters)
retire_tokens(commit.queue, commit.retry_keys)
acknowledge(entries)
trim_records(commit.queue, commit.budget, 0)
return {}
