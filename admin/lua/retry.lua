-- Moves a dead letter back to its queue, as a new request.
-- Keys: dead, queue
-- ARGV: its entry id
local entry = redis.call('XRANGE', Key.dead, ARGV[1], ARGV[1], 'COUNT', 1)[1]
if not entry then return 0 end
local fields = entry[2] -- the notes come first, and the first of them is the queue
redis.call('XADD', Key.queue(fields[2]), '*', unpack(fields, 2 * NOTES + 1))
return redis.call('XDEL', Key.dead, entry[1])
