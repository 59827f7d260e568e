-- Starts or ends the pause of intake and learning. ARGV: key prefix, its cause ("" to end it)
-- It has no expiry, or a full server with a volatile policy would evict it.
if ARGV[2] == '' then return redis.call('DEL', ns .. 'paused') end
return redis.call('SET', ns .. 'paused', ARGV[2])
