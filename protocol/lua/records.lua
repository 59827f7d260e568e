-- Reads and erases the records of classified texts, whose layout wire/records.py gives.
-- Keys: record, ids

-- Returns the record's number of sections and its time, or nothing if it is gone.
local function read_header(record)
  local header = redis.call('GETRANGE', Key.record(record), 0, HEADER_BYTES - 1)
  if #header < HEADER_BYTES then return end
  local sections, made = struct.unpack(HEADER, header)
  return sections, made
end

-- Returns a section's first and last byte, or nothing if it is gone or empty.
local function section_range(record, section)
  if section >= (read_header(record) or 0) then return end
  local at = HEADER_BYTES + 4 * section
  local first, stop = struct.unpack('<I4I4', redis.call('GETRANGE', Key.record(record), at, at + 7))
  if stop > first then return first, stop - 1 end
end

-- Returns up to `most` bytes of a section, and its whole length.
local function read_section(record, section, most)
  local first, last = section_range(record, section)
  if not first then return nil end
  local stop = most and math.min(last, first + most - 1) or last
  return redis.call('GETRANGE', Key.record(record), first, stop), last - first + 1
end

-- Like read_section. Returns nothing for a text that was erased.
local function read_text(record, position, most)
  if not record then return nil end
  local text, length = read_section(record, FIRST_TEXT + position, most)
  if text and string.byte(text) ~= 255 then return text, length end
end

local function erase_text(record, position)
  if not record then return end
  local first, last = section_range(record, FIRST_TEXT + position)
  if first then redis.call('SETRANGE', Key.record(record), first, string.rep('\255', last - first + 1)) end
end

-- A place is "<record>.<position>". A pointer in the index starts with one.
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
  local pointer = redis.call('HGET', Key.ids, id_field(model, id))
  if pointer then return parse_place(pointer) end
  return made_up_place(model, id)
end
