-- Keys: feedback, epoch, paused, learning_paused, rq_suspended, and those of wakeups.lua

-- Returns a Status of lease.py, with the entries after the id given. For "", it reads none.
local function status(after)
  local entries, more = {}, false
  if after ~= '' then
    entries, more = gather(function(count, last)
      return redis.call('XRANGE', Key.feedback, '(' .. (last and last[1] or after), '+', 'COUNT', count)
    end)
  end
  return {time[1] * 1000000 + time[2], redis.call('GET', Key.epoch) or '', redis.call('EXISTS', Key.paused, Key.learning_paused),
    redis.call('EXISTS', Key.rq_suspended), last_wakeup(), more and 1 or 0, entries}
end
