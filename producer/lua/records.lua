-- Reads the records of classified texts; wire/records.py describes them.
local MODEL, INDEXED, SHEET, FIRST_TEXT = 0, 1, 2, 3

-- Where a section lies, as first and last byte; nothing if it is gone.
local function section_range(record, section)
  local key = ns .. 'record:' .. record
  local header = redis.call('GETRANGE', key, 0, 3)
  if #header < 4 or section >= struct.unpack('<I4', header) then return end
  local at = 12 + 4 * section
  local first, stop = struct.unpack('<I4I4', redis.call('GETRANGE', key, at, at + 7))
  if stop > first then return key, first, stop - 1 end
end

local function read_section(record, section)
  local key, first, last = section_range(record, section)
  return key and redis.call('GETRANGE', key, first, last)
end

local function parse_place(pointer)
  local record, position = string.match(pointer or '', '^(%x+)%.(%d+)')
  return record, tonumber(position)
end

-- A made-up id is its own place, in the model that it was made for.
local function made_up_place(model, id)
  if not string.find(id, '^%x+%.%d+$') then return end
  local record, position = parse_place(id)
  if read_section(record, MODEL) == model then return record, position end
end

local function locate(model, id)
  local pointer = redis.call('HGET', ns .. 'ids', model .. '\n' .. id)
  if pointer then return parse_place(pointer) end
  return made_up_place(model, id)
end
