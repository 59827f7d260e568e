-- Finds the classified text that each id named when its feedback was sent.
-- Keys: awaited, inbox, bulk, and those of versions.lua
-- ARGV: model, then a Query of retained.py for each piece of feedback (JSON)
-- Returns for each {"retained", text, time}, {"waiting", queue, entry}, {"unsettled"} or {}.
local model, found = ARGV[1], {}

-- Whether a text that was queued before the feedback is still queued. After a plain XADD only the
-- clock can tell. Each queue is looked at once, since that copies a whole entry.
local first_in = {}
local function has_earlier_texts(position)
  for _, queue in ipairs({INBOX, BULK}) do
    first_in[queue] = first_in[queue] or first_entry(Key.queue(queue)) or ''
    local first = {queue = queue, entry = first_in[queue], last_feedback = NOT_ANSWERED}
    if first.entry ~= '' and precedes(first, position, milliseconds(first.entry) <= now) then return true end
  end
end

local function newest_before(versions, position, if_in_doubt)
  for at = #versions, 1, -1 do
    if precedes(versions[at], position, if_in_doubt) then return versions[at] end
  end
end

local function find(id, position, is_forget, has_no_other_text)
  local field = id_field(model, id)
  local versions, mark = read_versions(field), redis.call('HGET', Key.awaited, field)
  if mark then insert_version(versions, waiting_version(mark)) end
  -- A later submission takes the id's mark, and so may hide an earlier one that is still queued.
  if #versions > 0 and not precedes(versions[#versions], position, true) and has_earlier_texts(position) then
    return {'unsettled'}
  end
  local version = newest_before(versions, position, is_forget) or newest_before(versions, position, true)
  if version and not version.pointer then
    local is_erased = is_erased_by(redis.call('HGET', Key.erase_on_arrival, field), version)
    return is_erased and {} or {'waiting', version.queue, version.entry}
  end
  local text
  if version then text = read_text(parse_place(version.pointer)) else text = read_text(made_up_place(model, id)) end
  -- A plain XADD leaves no mark at all.
  if not text and has_no_other_text and has_earlier_texts(position) then return {'unsettled'} end
  -- A made-up id is older than any example under it.
  return text and {'retained', text, not version and 0 or version.time or -1} or {}
end

for i, piece in ipairs(cjson.decode(ARGV[2])) do found[i] = find(unpack(piece)) end
return found
