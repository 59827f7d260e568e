-- Finds the model whose retained texts reach back least far, of those that lost some to the budget.
-- Keys: shortened, models, and those of retention.lua
-- ARGV: a queue
-- Returns {model, milliseconds}, or nothing.
local queue, shortest = ARGV[1], {}
for _, model in ipairs(redis.call('SMEMBERS', Key.shortened(queue))) do
  local window = math.max(now - (select(2, oldest_record(queue, model)) or now), 0)
  if redis.call('HEXISTS', Key.models, model) == 1 and window < (shortest[2] or math.huge) then
    shortest = {model, window}
  end
end
return shortest
