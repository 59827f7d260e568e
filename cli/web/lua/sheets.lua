-- Reads the answers in a model's records, without their texts.
-- ARGV: key prefix, model, the bytes after which to stop, then records' names
-- Returns for each name, until it stops, {time, sheet}, or {} if it is gone or another model's.
local found, room = {}, tonumber(ARGV[3])
for i = 4, #ARGV do
  local record = ARGV[i]
  found[#found + 1] = {}
  if read_section(record, MODEL) == ARGV[2] then
    local sheet = read_section(record, SHEET)
    found[#found] = {(struct.unpack('<d', redis.call('GETRANGE', ns .. 'record:' .. record, 4, 11))), sheet}
    room = room - #sheet
    if room <= 0 then break end
  end
end
return found
