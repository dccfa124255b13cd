-- Adds originals to one shard, or finds them. packing.py packs them.
--   originals:<n>   lists of "<id><kind's number><rest>", the latest first. Unlike a hash, a list
--                   stays a listpack with items of any length
--   kinds           hash: what many originals have in common -> a number, and back
--   old:originals   hash: digest -> JSON, in a run that began in format 1
local ID = 10

local originals
originals = open_buckets('originals:', 48, function(from)
  local items = call('LRANGE', from, 0, -1)
  call('DEL', from)
  for _, item in ipairs(items) do
    call('RPUSH', originals.key(item), item)
  end
end)

local function find(id)
  local items, start = call('LRANGE', originals.key(id), 0, -1), string.byte(id)
  local byte = string.byte
  for i = 1, #items do
    if byte(items[i]) == start and string.sub(items[i], 1, ID) == id then
      return items[i]
    end
  end
end

local function number_of(kind)
  local known = number('kinds', kind)
  if known == 0 then
    known = call('HLEN', 'kinds') / 2 + 1
    call('HSET', 'kinds', kind, known, known, kind)
  end
  return known
end

if ARGV[2] == 'add' then
  for i = 3, #ARGV, 3 do
    local item = ARGV[i] .. cmsgpack.pack(number_of(ARGV[i + 1])) .. ARGV[i + 2]
    call('LPUSH', originals.key(item), item)
    originals.resize(1)
  end
  originals.save()
  return
end

local found, has_old = {}, call('EXISTS', 'old:originals') == 1
for i = 3, #ARGV, 2 do
  local item = find(ARGV[i])
  if item then
    local rest, kind = cmsgpack.unpack_one(item, ID)
    found[#found + 1] = { call('HGET', 'kinds', kind), string.sub(item, rest + 1) }
  else
    local old = has_old and call('HGET', 'old:originals', ARGV[i + 1])
    found[#found + 1] = old and { '', old } or {}
  end
end
return found
