-- Publishes answers, retains their texts, counts them and acknowledges their entries, or does
-- none of that. Follows publishing.lua and retention.lua.
-- ARGV: key prefix, a Commit of classifying/commit.py (MessagePack), then each record's bytes
-- Returns the entries that must be left out; if there are any, nothing was published.
local commit = cmsgpack.unpack(ARGV[2])
local stream, entries = ns .. commit.queue, commit.entries
local GROUP, MOST_UNSURE = 'workers', 1000

local kind = redis.call('TYPE', ns .. 'results').ok
if kind ~= 'stream' and kind ~= 'none' then
  return redis.error_reply('WRONGTYPE ' .. ns .. 'results is not a stream')
end

local function acknowledge(ids)
  for first = 1, #ids, 2000 do
    redis.call('XACK', stream, GROUP, unpack(ids, first, math.min(first + 1999, #ids)))
  end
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
  local retries, tokens = {}, ns .. 'tokens:' .. commit.queue
  for i, key in ipairs(commit.retry_keys) do
    local first = key ~= '' and redis.call('HGET', tokens, key)
    if key ~= '' and not first then redis.call('HSET', tokens, key, entries[i]) end
    if first and first ~= entries[i] then retries[#retries + 1] = entries[i] end
  end
  if #retries > 0 then
    acknowledge(retries)
    count({['retries\n' .. commit.queue] = #retries})
  end
  return retries
end

local committed = {}
for _, entry in ipairs(entries) do committed[entry] = true end

-- Points each id at its newest submission, and erases the text of the other one.
local function index(record)
  local fields, pointers, updates, served = record.fields, record.pointers, {}, {}
  local olds = call_many('HMGET', ns .. 'ids', fields)
  local marks = redis.call('EXISTS', ns .. 'awaited') == 1 and call_many('HMGET', ns .. 'awaited', fields) or {}
  for i, field in ipairs(fields) do
    local old, new, mark = olds[i], pointers[i], marks[i]
    if old and tonumber(string.match(old, ' (%d+)')) > tonumber(string.match(new, ' (%d+)')) then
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
  call_many('HSET', ns .. 'ids', updates)
  call_many('HDEL', ns .. 'awaited', served)
end

if #entries > 0 then
  local left_out = lost_entries()
  if #left_out == 0 then left_out = drop_retries() end
  if #left_out > 0 then return left_out end
end

for i, record in ipairs(commit.records) do
  redis.call('SET', ns .. 'record:' .. record.name, ARGV[2 + i])
  redis.call('RPUSH', ns .. 'records:' .. commit.queue, string.format('%s %d %d', record.name, now, record.bytes))
  redis.call('HINCRBY', ns .. 'sizes', commit.queue, record.bytes)
  if #record.fields > 0 then index(record) end
  if record.for_review then
    redis.call('LPUSH', ns .. 'unsure', record.name)
    redis.call('LTRIM', ns .. 'unsure', 0, MOST_UNSURE - 1)
  end
end
for i, fields in ipairs(commit.answers) do
  if not publish(commit.reply_tos[i], fields) then publish('', fields) end
end
set_aside('dead', commit.dead)
count(commit.counters)
retire_tokens(commit.queue, commit.retry_keys)
acknowledge(entries)
trim_records(commit.queue, commit.budget, 0)
return {}
