-- Keeps records within their queue's budget and age. Each model has a list of its own, and the
-- model that takes the most gives way, so that a busy one cannot push out a quiet one's texts.
-- Keys: records, record, retained_bytes, sizes, shortened, ids
local work_left = 15000 -- bounds one call

local function list_of(queue, model)
  return Key.records(queue, redis.sha1hex(model))
end

local function add_record(queue, model, record, bytes)
  redis.call('RPUSH', list_of(queue, model), string.format('%s %d %d', record, now, bytes))
  redis.call('ZINCRBY', Key.retained_bytes(queue), bytes, model)
  redis.call('HINCRBY', Key.sizes, queue, bytes)
end

-- Returns the name, the time of adding and the bytes of a model's oldest record.
local function oldest_record(queue, model)
  local item = redis.call('LINDEX', list_of(queue, model), 0)
  local record, added, bytes = string.match(item or '', '(%x+) (%d+) (%d+)')
  return record, tonumber(added), bytes
end

-- Also drops the index entries that point into the record.
local function drop_oldest(queue, model)
  local record, _, bytes = oldest_record(queue, model)
  if record then
    local fields, stale = cjson.decode(read_section(record, INDEXED) or '[]'), {}
    for i, pointer in ipairs(call_many('HMGET', Key.ids, fields)) do
      if pointer and string.sub(pointer, 1, #record) == record then stale[#stale + 1] = fields[i] end
    end
    call_many('HDEL', Key.ids, stale)
    redis.call('UNLINK', Key.record(record))
    redis.call('LPOP', list_of(queue, model))
    redis.call('ZINCRBY', Key.retained_bytes(queue), -bytes, model)
    redis.call('HINCRBY', Key.sizes, queue, '-' .. bytes)
    work_left = work_left - #fields
  end
  work_left = work_left - 15
  if redis.call('EXISTS', list_of(queue, model)) == 0 then
    redis.call('ZREM', Key.retained_bytes(queue), model)
  end
end

local function trim_to_budget(queue, budget)
  while work_left > 0 and (tonumber(redis.call('HGET', Key.sizes, queue)) or 0) > budget do
    local largest = redis.call('ZRANGE', Key.retained_bytes(queue), -1, -1)[1]
    if not largest then return redis.call('HDEL', Key.sizes, queue) end
    redis.call('SADD', Key.shortened(queue), largest)
    drop_oldest(queue, largest)
  end
end

local function trim_to_age(queue, oldest)
  for _, model in ipairs(redis.call('ZRANGE', Key.retained_bytes(queue), 0, -1)) do
    while work_left > 0 and (select(2, oldest_record(queue, model)) or oldest) < oldest do
      drop_oldest(queue, model)
      redis.call('SREM', Key.shortened(queue), model)
    end
  end
end
