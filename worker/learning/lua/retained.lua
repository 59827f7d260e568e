-- Finds the classified text that each id named when its feedback was sent.
-- Keys: awaited, inbox, bulk, and those of versions.lua
-- ARGV: model, then [id, position, whether it is a forget] for each piece of feedback (JSON)
-- Returns for each {"retained", text, time}, {"waiting", queue, entry}, {"unsettled"} or {}.
local model, found = ARGV[1], {}

-- Whether a text that was queued before the feedback is still queued.
local function has_earlier_texts(position)
  local inbox, bulk = string.match(position, '^%S+ (%S+) (%S+)$')
  return inbox and not (is_before(inbox, first_entry(Key.inbox) or NOT_ANSWERED)
    and is_before(bulk, first_entry(Key.bulk) or NOT_ANSWERED))
end

local function newest_before(versions, position, if_in_doubt)
  for at = #versions, 1, -1 do
    if precedes(versions[at], position, if_in_doubt) then return versions[at] end
  end
end

local function find(id, position, is_forget)
  local field = id_field(model, id)
  local versions, mark = read_versions(field), redis.call('HGET', Key.awaited, field)
  if mark then
    -- A mark tells only of the id's latest submission, and may hide an earlier one.
    local waiting = waiting_version(mark)
    if not precedes(waiting, position, true) and has_earlier_texts(position) then return {'unsettled'} end
    insert_version(versions, waiting)
  end
  local version = newest_before(versions, position, is_forget) or newest_before(versions, position, true)
  if version and not version.pointer then
    local is_erased = is_erased_by(redis.call('HGET', Key.erase_on_arrival, field), version)
    return is_erased and {} or {'waiting', version.queue, version.entry}
  end
  local text
  if version then text = read_text(parse_place(version.pointer)) else text = read_text(made_up_place(model, id)) end
  -- A made-up id is older than any example under it.
  return text and {'retained', text, not version and 0 or version.time or -1} or {}
end

for i, piece in ipairs(cjson.decode(ARGV[2])) do found[i] = find(unpack(piece)) end
return found
