-- Reads the beginnings of retained texts.
-- ARGV: key prefix, the most bytes of each, then places ("record.position")
-- Returns for each place {beginning, length}, or {} if the text is gone or erased.
local found = {}
for i = 3, #ARGV do
  local record, position = parse_place(ARGV[i])
  local key, first, last = section_range(record, FIRST_TEXT + position)
  local text = key and redis.call('GETRANGE', key, first, math.min(last, first + ARGV[2] - 1))
  found[i - 2] = text and string.byte(text) ~= 255 and {text, last - first + 1} or {}
end
return found
