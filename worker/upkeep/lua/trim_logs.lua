-- Cuts every model's change log to its last few writes. A worker further behind loads the model again.
-- Keys: models, change_log
for _, id in ipairs(redis.call('HVALS', Key.models)) do
  redis.call('XTRIM', Key.change_log(id), 'MAXLEN', 4)
end
