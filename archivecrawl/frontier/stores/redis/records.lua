-- The seen-set: a record for each URL, under the digest of its key.
--
-- A record has `state` and `bounces`, and until it is done also `arrival`, `priority`, `due`,
-- `cash`, `host` and `entry`. A listpack's values have at most 64 bytes by default, so a record is
-- cut into pieces, under <id>, <id>2, <id>3 and so on. Its first byte has the state and the bounces,
-- and its second the number of pieces. One of too many pieces is kept whole in the hash `long`.

local QUEUED, DONE, REDIRECTED, GUESSED, LEFT = 0, 1, 2, 3, 4
local PIECE, MOST_PIECES = 64, 6

local urls
urls = open_buckets('urls:', 32, function(from, to)
  local all, fields, moved = call('HGETALL', from), {}, {}
  for i = 1, #all, 2 do
    if urls.key(all[i]) == to then
      fields[#fields + 1] = all[i]
      moved[#moved + 1], moved[#moved + 2] = all[i], all[i + 1]
    end
    -- A site can choose URLs that share a bucket, and Lua unpacks only so many values.
    if #fields == 100 or (#fields > 0 and i + 1 == #all) then
      call('HSET', to, unpack(moved))
      call('HDEL', from, unpack(fields))
      fields, moved = {}, {}
    end
  end
end)

-- A record without its entry, which most links to a known URL do not need. Nil if it is unseen.
local function peek(id)
  local head = call('HGET', urls.key(id), id)
  if head then
    local marks, pieces = string.byte(head, 1, 2)
    local record = { id = id, state = marks % 8, bounces = math.floor(marks / 8), head = head }
    record.pieces, record.is_long = math.max(pieces or 1, 1), pieces == 0
    return record
  end
end

local function with_entry(record)
  if record and #record.head > 1 then
    local id, packed = record.id, string.sub(record.head, 3)
    for i = 2, record.pieces do
      packed = packed .. call('HGET', urls.key(id), id .. i)
    end
    record.arrival, record.priority, record.due, record.cash, record.host, record.entry =
      cmsgpack.unpack(record.is_long and call('HGET', 'long', id) or packed)
  end
  return record
end

local function load(id)
  return with_entry(peek(id))
end

local function unseen(id)
  return { id = id, state = QUEUED, bounces = 0, pieces = 0 }
end

-- Deletes what a record no longer needs.
local function resize(record, pieces, is_long)
  local id = record.id
  for i = pieces + 1, record.pieces do
    call('HDEL', urls.key(id), i == 1 and id or id .. i)
  end
  if record.is_long and not is_long then
    call('HDEL', 'long', id)
  end
  urls.resize(pieces - record.pieces)
  record.pieces, record.is_long = pieces, is_long
end

local function save(record)
  local id, value = record.id, string.char(record.bounces * 8 + record.state)
  local pieces, is_long = 1, false
  if record.entry then
    local packed = cmsgpack.pack(
      record.arrival, record.priority, record.due, record.cash, record.host, record.entry)
    pieces = math.ceil((#packed + 2) / PIECE)
    if pieces > MOST_PIECES then
      call('HSET', 'long', id, packed)
      pieces, is_long, value = 1, true, value .. '\0'
    else
      value = value .. string.char(pieces) .. packed
    end
  end
  local fields = { id, string.sub(value, 1, PIECE) }
  for i = 2, pieces do
    fields[2 * i - 1], fields[2 * i] = id .. i, string.sub(value, (i - 1) * PIECE + 1, i * PIECE)
  end
  call('HSET', urls.key(id), unpack(fields))
  resize(record, pieces, is_long)
end

local function forget(record)
  resize(record, 0, false)
end

local function hops_of(record)
  return cjson.decode(record.entry)[6] or '' -- Entry.hops
end
