-- Brings format 1 up to format 2. From then on, workers of format 1 can write nothing.
-- Keys: format, records, retained_bytes, sizes, awaited, erase_on_arrival, workers, worker_info,
--       learner, feedback
if redis.call('GET', Key.format) == '1' then
  -- Each queue's records were in one list. They stay together, under no model.
  for _, queue in ipairs({INBOX, BULK}) do
    local old = string.sub(Key.records(queue, ''), 1, -2)
    if redis.call('EXISTS', old) == 1 then
      redis.call('RENAME', old, Key.records(queue, redis.sha1hex('')))
      redis.call('ZADD', Key.retained_bytes(queue), redis.call('HGET', Key.sizes, queue), '')
    end
  end

  -- A text that was forgotten while it waited had a note on its mark.
  local marks = redis.call('HGETALL', Key.awaited)
  for i = 1, #marks, 2 do
    local queue, entry = string.match(marks[i + 1], '^(%a+) (%S+) forgotten$')
    if queue then
      local queued = queue == INBOX and entry .. ' 0-0' or '0-0 ' .. entry
      redis.call('HSET', Key.awaited, marks[i], queue .. ' ' .. entry)
      redis.call('HSET', Key.erase_on_arrival, marks[i], string.format('forget %d %s 0-0 %s', now, queued, queued))
    end
  end

  -- In a pause, each forget and delete up to the entry `scanned` was answered ahead of its turn.
  local scanned = redis.call('HGET', Key.learner, 'scanned')
  for _, entry in ipairs(scanned and redis.call('XRANGE', Key.feedback, '-', scanned) or {}) do
    local fields = {}
    for i = 1, #entry[2], 2 do fields[entry[2][i]] = entry[2][i + 1] end
    local forget = string.lower(fields.forget or '')
    if fields.op == 'delete' or not fields.op and (forget == '1' or forget == 'true') then
      redis.call('HSET', Key.learner, answered_early(entry[1]), 1)
    end
  end

  -- The old workers count as dead from now on, so that their work is taken over at once.
  redis.call('DEL', Key.workers, Key.worker_info)
  redis.call('HDEL', Key.learner, 'owner', 'turn', 'strikes', 'cleared', 'scanned')
end
redis.call('SET', Key.format, FORMAT)
