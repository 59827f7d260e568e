-- Moves a dead letter back to its queue, as a new request. ARGV: key prefix, its entry id
local entry = redis.call('XRANGE', ns .. 'dead', ARGV[2], ARGV[2], 'COUNT', 1)[1]
if not entry then return 0 end
-- The first four fields are notes: queue, request, code and error.
redis.call('XADD', ns .. entry[2][2], '*', unpack(entry[2], 9))
return redis.call('XDEL', ns .. 'dead', entry[1])
