-- Finds the answer to an id's latest submission. Follows records.lua.
-- ARGV: key prefix, model, id, the id as JSON
-- Returns {"waiting"}, {"unknown"} or {"answered", sheet, position}.
local model, id, quoted = unpack(ARGV, 2, 4)
if redis.call('HEXISTS', ns .. 'awaited', model .. '\n' .. id) == 1 then return {'waiting'} end
local record, position = locate(model, id)
local sheet = record and read_section(record, SHEET)
if not sheet then return {'unknown'} end

-- A plain XADD marks nothing as awaited, so look among the newest entries for the id.
for _, entry in ipairs(redis.call('XREVRANGE', ns .. 'inbox', '+', '-', 'COUNT', 32)) do
  local fields = {model = 'default', ids = ''}
  for i = 1, #entry[2], 2 do fields[entry[2][i]] = entry[2][i + 1] end
  if fields.model == model and (fields.id == id or string.find(fields.ids, quoted, 1, true)) then
    return {'waiting'}
  end
end
return {'answered', sheet, position}
