-- Keys: erasures, erasure_salts

-- `change` is an ErasureChange of erasures.py.
local function write_erasures(change)
  call_many('SREM', Key.erasures(change.owner), change.removed)
  call_many('SADD', Key.erasures(change.owner), change.added)
  local salts = {}
  for i, mark in ipairs(change.added) do salts[i] = string.sub(mark, 1, SALT_BYTES) end
  call_many('SADD', Key.erasure_salts(change.owner), salts)
end
