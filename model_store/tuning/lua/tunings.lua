-- The steps of a tuning. Its field in the hash goes through these values:
--   "wanted", "running <tuner>", then "sent <feedback entry>" or "failed <time>"
-- Keys: tunings, feedback, learning_paused, rq_suspended, and those of liveness.lua and wakeups.lua
local FAILURE_MS = 60000

local function is_gone(tuner)
  return is_dead(string.match(tuner, '^%S+'))
end

-- Returns each model's step, after dropping the tunings that are over.
local function current_steps()
  local stored, steps = redis.call('HGETALL', Key.tunings), {}
  for i = 1, #stored, 2 do
    local model, step, detail = stored[i], string.match(stored[i + 1], '^(%a+) ?(.*)$')
    if step == 'running' and is_gone(detail) then -- the tuning may be what killed it
      step = 'failed'
      redis.call('HSET', Key.tunings, model, string.format('failed %d', now))
    elseif step == 'failed' and math.abs(now - detail) > FAILURE_MS
      or step == 'sent' and #redis.call('XRANGE', Key.feedback, detail, detail) == 0
    then
      step = nil
      redis.call('HDEL', Key.tunings, model)
    end
    steps[model] = step
  end
  return steps
end

-- `mode` is "", "retry" or "if idle". Returns 0 if the last tuning failed.
local function request(model, mode)
  local steps = current_steps()
  if steps[model] == 'failed' and mode ~= 'retry' then return 0 end
  if steps[model] and steps[model] ~= 'failed' then return 1 end
  for _, step in pairs(mode == 'if idle' and steps or {}) do
    if step == 'wanted' or step == 'running' then return 1 end
  end
  redis.call('HSET', Key.tunings, model, 'wanted')
  wake_workers()
  return 1
end

-- Returns a Claim of requests.py.
local function claim(tuner)
  local may_start = redis.call('EXISTS', Key.learning_paused, Key.rq_suspended) == 0 and not is_gone(tuner)
  local steps = current_steps()
  for model in pairs(steps) do -- the reply to its last claim may have been lost
    if redis.call('HGET', Key.tunings, model) == 'running ' .. tuner then return {model, '0'} end
  end
  for model, step in pairs(steps) do
    if step == 'wanted' and may_start then
      redis.call('HSET', Key.tunings, model, 'running ' .. tuner)
      return {model, '0'}
    end
  end
  return {false, last_wakeup()}
end

-- `outcome` is "sent" with the result, "failed" or "dropped".
local function finish(tuner, model, outcome, result)
  if redis.call('HGET', Key.tunings, model) ~= 'running ' .. tuner then return end
  if outcome == 'dropped' then return redis.call('HDEL', Key.tunings, model) end
  local detail = outcome == 'failed' and string.format('%d', now)
    or redis.call('XADD', Key.feedback, '*', 'model', model, 'op', 'tuned', 'args', result)
  redis.call('HSET', Key.tunings, model, outcome .. ' ' .. detail)
end
