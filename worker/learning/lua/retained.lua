-- Finds the classified texts that ids refer to.
-- Keys: awaited, and those of records.lua
-- ARGV: model, ids (JSON)
-- Returns for each id {"waiting", queue and entry}, {"retained", text, time} or {}.
local model, found = ARGV[1], {}
for i, id in ipairs(cjson.decode(ARGV[2])) do
  local mark = redis.call('HGET', Key.awaited, id_field(model, id))
  local record, position = locate(model, id)
  local text = read_text(record, position)
  if mark and not string.find(mark, ' forgotten$') then
    found[i] = {'waiting', mark}
  elseif text then
    -- The record has the time of its last text, and an id's pointer has that id's millisecond.
    local _, made = read_header(record)
    local order = pointer_order(redis.call('HGET', Key.ids, id_field(model, id)))
    found[i] = {'retained', text, order and math.min(made, order - order % 1000 + 999) or made}
  else
    found[i] = {}
  end
end
return found
