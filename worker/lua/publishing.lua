-- What both commit scripts share: answers, counters, set-aside entries and tokens.
-- Keys: results, reply_stream, replies, grown_replies, metrics, token_order

-- How long a private reply stream lives. A caller may take its time over a batch's answers. One
-- that wants a single answer reads it at once, or has given up, as many have after an outage.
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
  local stream = reply_to == '' and Key.results or Key.reply_stream(reply_to)
  if type(redis.pcall('XADD', stream, '*', unpack(fields))) ~= 'string' then return false end
  if reply_to ~= '' and not registered[stream] then
    registered[stream] = true
    if string.sub(reply_to, 1, 1) == PRIVATE then
      redis.call('EXPIRE', stream, is_batch(fields) and PRIVATE_BATCH_SECONDS or PRIVATE_SECONDS)
    else
      redis.call('ZADD', Key.replies, now, stream)
      redis.call('SADD', Key.grown_replies, stream)
    end
  end
  return true
end

local function count(counters)
  for field, amount in pairs(counters) do redis.pcall('HINCRBY', Key.metrics, field, amount) end
end

local function set_aside(stream, entries)
  for _, fields in ipairs(entries) do
    redis.pcall('XADD', stream, 'MAXLEN', MOST_SET_ASIDE, '*', unpack(fields))
  end
end

-- Starts the clock on the tokens of served requests. A waiting request's token never expires.
local function retire_tokens(queue, retry_keys)
  local stamped = {}
  for _, key in ipairs(retry_keys) do
    if key ~= '' then stamped[#stamped + 1] = string.format('%d %s', now, key) end
  end
  call_many('RPUSH', Key.token_order(queue), stamped)
end
