-- Makes sure that a consumer group exists, and takes over answers that other consumers left.
-- ARGV: a results stream, group, consumer, how long an answer must have been left (ms)
-- Returns how many it took.
local stream, group, consumer, idle = unpack(ARGV)
local created = redis.pcall('XGROUP', 'CREATE', stream, group, '0', 'MKSTREAM')
if created.err and not string.find(created.err, 'BUSYGROUP') then return created end
return #redis.call('XAUTOCLAIM', stream, group, consumer, idle, '0', 'COUNT', 1000, 'JUSTID')[2]
