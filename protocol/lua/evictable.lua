-- Estimates the bytes in other applications' keys that expire, from a sample. It reads sizes
-- and expiries, never values. Where the ACL hides them, they count for nothing.
local SAMPLES, bytes = 200, 0
for _ = 1, SAMPLES do
  local key = redis.pcall('RANDOMKEY')
  if type(key) ~= 'string' then return 0 end
  if string.sub(key, 1, #prefix) ~= prefix and (tonumber(redis.pcall('PTTL', key)) or 0) > 0 then
    bytes = bytes + (tonumber(redis.pcall('MEMORY', 'USAGE', key)) or 0)
  end
end
return math.floor(bytes / SAMPLES * (tonumber(redis.pcall('DBSIZE')) or 0))
