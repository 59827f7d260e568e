-- What both commit scripts share: answers, counters, tokens and erasing.
-- A caller may take its time over a batch's answers. For one answer it is waiting, or has given
-- up, as a whole backlog of callers has after an outage.
local PRIVATE_BATCH_SECONDS, PRIVATE_SECONDS = 3600, 120
local MOST_SET_ASIDE = 20000

local function is_batch(fields)
  for i = 1, #fields, 2 do
    if fields[i] == 'ids' or fields[i] == 'id' then return fields[i] == 'ids' end
  end
end

local registered = {}
-- Returns whether the answer went out. It cannot if someone put another kind of key there.
local function publish(reply_to, fields)
  local stream = reply_to == '' and ns .. 'results' or ns .. 'results:' .. reply_to
  if type(redis.pcall('XADD', stream, '*', unpack(fields))) ~= 'string' then return false end
  if reply_to ~= '' and not registered[stream] then
    registered[stream] = true
    if string.sub(reply_to, 1, 1) == '~' then
      redis.call('EXPIRE', stream, is_batch(fields) and PRIVATE_BATCH_SECONDS or PRIVATE_SECONDS)
    else
      redis.call('ZADD', ns .. 'replies', now, stream)
      redis.call('SADD', ns .. 'replies:grown', stream)
    end
  end
  return true
end

local function count(counters)
  for field, amount in pairs(counters) do redis.pcall('HINCRBY', ns .. 'metrics', field, amount) end
end

local function set_aside(stream, entries)
  for _, fields in ipairs(entries) do
    redis.pcall('XADD', ns .. stream, 'MAXLEN', MOST_SET_ASIDE, '*', unpack(fields))
  end
end

-- Starts the clock on the tokens of served requests. A waiting request's token never expires.
local function retire_tokens(queue, retry_keys)
  local stamped = {}
  for _, key in ipairs(retry_keys) do
    if key ~= '' then stamped[#stamped + 1] = string.format('%d %s', now, key) end
  end
  call_many('RPUSH', ns .. 'tokens:' .. queue .. ':order', stamped)
end

local function erase_text(record, position)
  if not record then return end
  local key, first, last = section_range(record, FIRST_TEXT + position)
  if key then redis.call('SETRANGE', key, first, string.rep('\255', last - first + 1)) end
end
