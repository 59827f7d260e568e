-- Reads the beginnings of retained texts.
-- Keys: those of records.lua
-- ARGV: the most bytes of each, then their places
-- Returns for each place {beginning, length}, with all of a text that is compressed or whose
-- fields begin within that, or {} if the text is gone or erased.
local found = {}
for i = 2, #ARGV do
  local record, position = parse_place(ARGV[i])
  local text, length = read_text(record, position, ARGV[1])
  if text and string.find(text, '[\253\254]') then text = read_text(record, position) end
  found[i - 1] = text and {text, length} or {}
end
return found
