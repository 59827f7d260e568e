-- Drops a queue's oldest records, and the index entries that point into them.
-- Returns whether more are due; the work of one call is bounded.
-- Keys: records, record, sizes, ids
local function trim_records(queue, budget, oldest)
  local list, work = Key.records(queue), 0
  local size = tonumber(redis.call('HGET', Key.sizes, queue)) or 0
  while work < 15000 do
    local record, added, bytes = string.match(redis.call('LINDEX', list, 0) or '', '(%x+) (%d+) (%d+)')
    if not record or (size <= budget and tonumber(added) >= oldest) then return false end
    local fields, stale = cjson.decode(read_section(record, INDEXED) or '[]'), {}
    for i, pointer in ipairs(call_many('HMGET', Key.ids, fields)) do
      if pointer and string.sub(pointer, 1, #record) == record then stale[#stale + 1] = fields[i] end
    end
    call_many('HDEL', Key.ids, stale)
    redis.call('UNLINK', Key.record(record))
    redis.call('LPOP', list)
    size = redis.call('HINCRBY', Key.sizes, queue, '-' .. bytes)
    work = work + 15 + #fields
  end
  return true
end
