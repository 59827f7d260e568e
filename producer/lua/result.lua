-- Finds the answer to an id's latest submission.
-- Keys: awaited, inbox, bulk, and those of records.lua
-- ARGV: model, id
-- Returns {"waiting"}, {"unknown"} or {"answered", record, its columns, position, newest entries}.
local model, id = unpack(ARGV)
if redis.call('HEXISTS', Key.awaited, id_field(model, id)) == 1 then return {'waiting'} end
local record, position = locate(model, id)
local columns = record and read_section(record, COLUMNS)
if not columns then return {'unknown'} end

-- A plain XADD marks nothing as awaited, so the client looks for the id among the newest
-- entries. They go to it without their texts.
local newest = {}
for _, stream in ipairs({Key.inbox, Key.bulk}) do
  local before, bytes = '+', 0
  for _ = 1, 100 do
    local entry = redis.call('XREVRANGE', stream, before, '-', 'COUNT', 1)[1]
    if not entry or bytes > 262144 then break end
    local fields = entry[2]
    for i = 1, #fields, 2 do
      bytes = bytes + #fields[i + 1]
      if fields[i] == 'text' or fields[i] == 'texts' then fields[i + 1] = '' end
    end
    newest[#newest + 1], before = fields, '(' .. entry[1]
  end
end
return {'answered', record, columns, position, newest}
