-- Keys: sizes, token_order, inbox, bulk
-- Returns the bytes of the inbox's records, bulk's records, results and replies, then the number
-- of served tokens, then the bytes of the texts that are queued.
local sizes, tokens, queued = redis.call('HMGET', Key.sizes, INBOX, BULK, 'results', 'replies'), 0, 0
for i = 1, 4 do sizes[i] = tonumber(sizes[i]) or 0 end
for _, queue in ipairs({INBOX, BULK, FEEDBACK}) do
  tokens = tokens + redis.call('LLEN', Key.token_order(queue))
end
for _, stream in ipairs({Key.inbox, Key.bulk}) do
  queued = queued + (tonumber(redis.pcall('MEMORY', 'USAGE', stream)) or 0)
end
return {sizes[1], sizes[2], sizes[3], sizes[4], tokens, queued}
