-- The ids of stream entries.

local function is_before(a, b)
  local a_ms, a_sequence = string.match(a, '^(%d+)-(%d+)')
  local b_ms, b_sequence = string.match(b, '^(%d+)-(%d+)')
  return tonumber(a_ms) < tonumber(b_ms) or a_ms == b_ms and tonumber(a_sequence) < tonumber(b_sequence)
end

local function first_entry(stream)
  local entry = redis.call('XRANGE', stream, '-', '+', 'COUNT', 1)[1]
  return entry and entry[1]
end

local function last_entry(stream)
  local entry = redis.call('XREVRANGE', stream, '+', '-', 'COUNT', 1)[1]
  return entry and entry[1]
end

-- Also if that entry has been deleted since.
local function last_added(stream)
  local info = redis.pcall('XINFO', 'STREAM', stream)
  for at = 1, #info, 2 do
    if info[at] == 'last-generated-id' then return info[at + 1] end
  end
  return '0-0'
end
