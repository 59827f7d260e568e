-- Returns the facts of each live worker. ARGV: key prefix
local names = redis.call('ZRANGE', ns .. 'workers', now, '+inf', 'BYSCORE')
return call_many('HMGET', ns .. 'workers:facts', names)
