-- Reads the answers in a model's records, without their texts.
-- Keys: those of records.lua
-- ARGV: model, the bytes after which to stop, then records' names
-- Returns for each name, until it stops, {time, columns}, or {} if it is gone or another model's.
local found, room = {}, tonumber(ARGV[2])
for i = 3, #ARGV do
  local record = ARGV[i]
  found[#found + 1] = {}
  if read_section(record, MODEL) == ARGV[1] then
    local columns, length = read_section(record, COLUMNS)
    found[#found] = {select(2, read_header(record)), columns}
    room = room - length
    if room <= 0 then break end
  end
end
return found
