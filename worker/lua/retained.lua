-- Finds the classified texts that ids refer to.
-- ARGV: key prefix, model, ids (JSON)
-- Returns for each id {"waiting", queue and entry}, {"retained", text, time} or {}.
local model, found = ARGV[2], {}
for i, id in ipairs(cjson.decode(ARGV[3])) do
  local mark = redis.call('HGET', ns .. 'awaited', model .. '\n' .. id)
  local record, position = locate(model, id)
  local text = record and read_section(record, FIRST_TEXT + position)
  if mark and not string.find(mark, ' forgotten$') then
    found[i] = {'waiting', mark}
  elseif text and string.byte(text) ~= 255 then
    -- The record has the time of its last text, and an id's pointer has that id's millisecond.
    local made = struct.unpack('<d', redis.call('GETRANGE', ns .. 'record:' .. record, 4, 11))
    local order = string.match(redis.call('HGET', ns .. 'ids', model .. '\n' .. id) or '', ' (%d+)')
    found[i] = {'retained', text, order and math.min(made, order - order % 1000 + 999) or made}
  else
    found[i] = {}
  end
end
return found
