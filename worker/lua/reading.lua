-- Reads up to about 64 KB or 1,000 entries of a stream. Returns them, and whether it has more.
-- Sizes are unknown until read, so `read(count, last entry)` is asked for more while they stay small.
local MOST_BYTES, MOST_ENTRIES = 65536, 1000

local function gather(read)
  local entries, bytes, count = {}, 0, 1
  while bytes < MOST_BYTES and #entries < MOST_ENTRIES do
    local page = read(count, entries[#entries])
    for _, entry in ipairs(page) do
      entries[#entries + 1] = entry
      for i = 2, #entry[2], 2 do bytes = bytes + #entry[2][i] end
    end
    if #page < count then return entries, false end
    count = math.max(1, math.min(2 * count, 64, math.floor((MOST_BYTES - bytes) * #entries / (bytes + 1))))
  end
  return entries, true
end
