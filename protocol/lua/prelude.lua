-- The start of every script.
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
if (tonumber(redis.call('GET', Key.format)) or 0) > FORMAT then
  return redis.error_reply('FORMAT the stored data has a newer format than this bayesq reads: upgrade it')
end

-- Runs a command on any number of values, as unpack() fails near 8,000. Gathers list replies.
-- `group` is for XACK, which takes one before its values.
local function call_many(command, key, values, group)
  local replies = {}
  for first = 1, #values, 2000 do
    local last = math.min(first + 1999, #values)
    local reply = group and redis.call(command, key, group, unpack(values, first, last))
      or redis.call(command, key, unpack(values, first, last))
    if type(reply) == 'table' then
      for i = 1, #reply do replies[first + i - 1] = reply[i] end
    end
  end
  return replies
end
