-- Measures queues without sending their entries.
-- ARGV: the streams
-- Returns the time, then for each {entries waiting, the oldest's id, entries ever added}.
local queues = {}
for i, stream in ipairs(ARGV) do
  local info, facts = redis.pcall('XINFO', 'STREAM', stream), {}
  for at = 1, #info, 2 do facts[info[at]] = info[at + 1] end
  local first = facts['first-entry']
  queues[i] = {facts['length'] or 0, first and first[1] or '', facts['entries-added'] or 0}
end
return {now, queues}
