-- Runs one command that Redis would refuse at maxmemory, for upkeep that frees memory.
-- ARGV: key prefix, then the command
return redis.call(unpack(ARGV, 2))
