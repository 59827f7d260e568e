-- Defines write_model(change), for scripts that put their own guard before it.
-- `change` is a Change of change.py. Whatever stored data could make it fail is checked first,
-- since Redis would keep the writes made before a failure.
-- Keys: models, staged, epoch, model, examples, example_order, variants, change_log, live_hits, counts,
--       corrections, recipe
local LOG_BYTES = 8388608
local LIVE_WINDOW, LIVE_LABEL_WINDOW = 500, 100
local CHUNK = 1000 -- unpack() fails near 8,000 values

-- Adds packed amounts to the packed fields' counts, and returns the new counts, packed.
local function add_counts(key, packed_fields, packed_amounts)
  local total, packed_counts = #packed_amounts / 8, {}
  for done = 0, total - 1, CHUNK do
    local size = math.min(CHUNK, total - done)
    local numbers = '<' .. string.rep('d', size)
    local fields = {struct.unpack(string.rep('c10', size), packed_fields, done * 10 + 1)}
    local counts = {struct.unpack(numbers, packed_amounts, done * 8 + 1)}
    local old = redis.call('HMGET', key, unpack(fields, 1, size))
    local kept, length, dropped = {}, 0, {}
    for i = 1, size do
      counts[i] = counts[i] + (old[i] and tonumber(old[i]) or 0)
      if counts[i] > 0 then
        kept[length + 1], kept[length + 2], length = fields[i], counts[i], length + 2
      else
        dropped[#dropped + 1] = fields[i]
      end
    end
    call_many('HSET', key, kept)
    call_many('HDEL', key, dropped)
    packed_counts[#packed_counts + 1] = struct.pack(numbers, unpack(counts, 1, size))
  end
  return table.concat(packed_counts)
end

-- Returns the newest member for each text that it touched, each after its length.
local function correct(key, added, removed)
  local scored, newest = {}, {}
  for i, member in ipairs(added) do scored[2 * i - 1], scored[2 * i] = 0, member end
  call_many('ZREM', key, removed)
  call_many('ZADD', key, scored)
  for _, members in ipairs({added, removed}) do
    for _, member in ipairs(members) do
      local identity = string.sub(member, 1, 8)
      local last = redis.call('ZREVRANGEBYLEX', key, '(' .. identity .. '\255', '(' .. identity, 'LIMIT', 0, 1)[1] or identity
      newest[#newest + 1] = struct.pack('>H', #last) .. last
    end
  end
  return newest
end

local function expect(key, kind)
  local found = redis.call('TYPE', key).ok
  if found ~= kind and found ~= 'none' then error({err = 'WRONGTYPE ' .. key .. ' is not a ' .. kind}) end
end

local function write_model(change)
  local examples, order = Key.examples(change.id), Key.example_order(change.id)
  local log, live, variants = Key.change_log(change.id), Key.live_hits(change.id), Key.variants(change.id)
  if not change.deleted then
    expect(order, 'zset')
    expect(variants, 'zset')
    expect(log, 'stream')
    expect(live, 'hash')
  end
  for _, amounts in ipairs(change.amounts) do
    if #amounts.values > 0 then expect(Key.counts(amounts.generation), 'hash') end
    expect(Key.corrections(amounts.generation), 'zset')
  end
  for _, key in ipairs(change.unlink) do redis.call('UNLINK', key) end
  redis.call('SET', Key.epoch, change.stamp)
  if change.deleted then
    redis.call('HDEL', Key.models, change.name)
    return
  end
  if change.name ~= '' then
    redis.call('HSET', Key.models, change.name, change.id)
    redis.call('ZREM', Key.staged, change.id)
  end
  call_many('HSET', Key.model(change.id), change.metadata)
  for generation, recipe in pairs(change.recipes) do
    redis.call('SET', Key.recipe(generation), recipe)
  end
  call_many('HDEL', examples, change.dropped)
  call_many('ZREM', order, change.dropped)
  call_many('HSET', examples, change.examples)
  call_many('ZADD', order, change.order)
  call_many('ZREM', variants, change.dropped)
  for _, id in ipairs(change.variants) do redis.call('ZADD', variants, 0, id) end

  local fields, counts, corrections = '', '', {}
  for _, amounts in ipairs(change.amounts) do
    local new = add_counts(Key.counts(amounts.generation), amounts.fields, amounts.values)
    local newest = correct(Key.corrections(amounts.generation), amounts.corrected, amounts.uncorrected)
    if amounts.logged then fields, counts, corrections = amounts.fields, new, newest end
  end
  if change.name ~= '' then
    -- Entry ids count bytes, so trimming by id bounds the log's size.
    redis.call('XADD', log, 'MINID', math.max(change.position - LOG_BYTES, 0),
      change.position .. '-0', 'after', change.after, 'fields', fields, 'counts', counts,
      'removed', change.removed, 'corrections', table.concat(corrections))
    -- A reader that finds the log gone, expired or evicted, reads the counts again.
    redis.call('EXPIRE', log, LOG_SECONDS)
  end

  for label, hits in pairs(change.live) do
    local window = label == '' and LIVE_WINDOW or LIVE_LABEL_WINDOW
    local before = redis.call('HGET', live, label) or ''
    redis.call('HSET', live, label, string.sub(before .. hits, -window))
  end
  call_many('HDEL', live, change.emptied_labels)
end
