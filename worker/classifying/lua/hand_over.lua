-- Moves entries from a worker to a consumer that another worker takes them from.
-- Keys: queue, and those of wakeups.lua
-- ARGV: queue, worker, the other worker, then the entries
local stream, worker, other = Key.queue(ARGV[1]), ARGV[2], ARGV[3]
for at = 4, #ARGV do
  if #redis.call('XPENDING', stream, GROUP, ARGV[at], ARGV[at], 1, worker) > 0 then
    redis.call('XCLAIM', stream, GROUP, HANDED_TO .. other, 0, ARGV[at], 'JUSTID')
  end
end
wake_workers()
