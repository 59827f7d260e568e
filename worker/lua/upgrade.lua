-- Brings format 1 up to format 2. From then on, workers of format 1 can write nothing.
-- Keys: format, records, retained_bytes, sizes, awaited, erase_on_arrival, workers, worker_info, learner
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

  -- So that nothing waits for their heartbeats to run out, or takes their end for a crash.
  redis.call('DEL', Key.workers, Key.worker_info)
  redis.call('HDEL', Key.learner, 'owner', 'turn', 'strikes', 'cleared', 'scanned')
end
redis.call('SET', Key.format, FORMAT)
