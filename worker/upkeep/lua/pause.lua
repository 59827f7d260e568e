-- Starts or ends the pause of intake and learning.
-- Keys: paused
-- ARGV: its cause ("" to end it)
-- It has no expiry, or a full server with a volatile policy would evict it.
if ARGV[1] == '' then return redis.call('DEL', Key.paused) end
return redis.call('SET', Key.paused, ARGV[1])
