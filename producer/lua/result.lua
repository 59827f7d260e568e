-- Finds the answer to an id's latest submission. Follows records.lua.
-- ARGV: key prefix, model, id
-- Returns {"waiting"}, {"unknown"} or {"answered", sheet, position}.
local model, id = ARGV[2], ARGV[3]
if redis.call('HEXISTS', ns .. 'awaited', model .. '\n' .. id) == 1 then return {'waiting'} end
local record, position = locate(model, id)
local sheet = record and read_section(record, SHEET)
if not sheet then return {'unknown'} end

local function names_id(fields)
  if (fields.model or '') ~= model and not (model == 'default' and (fields.model or '') == '') then
    return false
  end
  local parsed, ids = pcall(cjson.decode, fields.ids)
  for _, other in ipairs(parsed and type(ids) == 'table' and ids or {fields.id}) do
    if tostring(other) == id then return true end
  end
end

-- A plain XADD marks nothing as awaited, so look among the newest entries for the id.
for _, queue in ipairs({'inbox', 'bulk'}) do
  local before, bytes = '+', 0
  for _ = 1, 100 do
    local entry = redis.call('XREVRANGE', ns .. queue, before, '-', 'COUNT', 1)[1]
    if not entry or bytes > 262144 then break end
    local fields = {}
    for i = 1, #entry[2], 2 do
      fields[entry[2][i]], bytes = entry[2][i + 1], bytes + #entry[2][i + 1]
    end
    if not fields.dry and names_id(fields) then return {'waiting'} end
    before = '(' .. entry[1]
  end
end
return {'answered', sheet, position}
