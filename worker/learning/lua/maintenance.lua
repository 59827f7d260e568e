-- Keys: learner, feedback

-- Queues an operation that no user asked for, unless the model already has it waiting.
local function queue_maintenance(model, op, args)
  local note = 'queued ' .. op .. ' ' .. model
  local earlier = redis.call('HGET', Key.learner, note)
  local waiting = earlier and redis.call('XRANGE', Key.feedback, earlier, earlier)[1]
  if waiting and waiting[2][6] == (args or '{}') then return end
  redis.call('HSET', Key.learner, note, redis.call('XADD', Key.feedback, '*', 'model', model, 'op', op, 'args', args or '{}'))
end
