-- Spreads a table over many small keys by linear hashing, which adds or drops a bucket at a time.
-- Redis stores a small key as a listpack, without the 80 bytes that a large one spends on an item.

-- The largest that is not above a number.
local function power_of_two(most)
  return 2 ^ (select(2, math.frexp(most)) - 1)
end

-- `move(from, to)` must move the items whose bucket has become `to`.
local function open_buckets(name, per_bucket, move)
  local saved = call('HMGET', 'sizes', name .. 'items', name .. 'buckets')
  local items, count = tonumber(saved[1]) or 0, tonumber(saved[2]) or 1
  local saved_items, power = items, power_of_two(count)
  local buckets, last_id, last_key = {}, nil, nil

  local function set_count(new)
    count, power, last_id = new, power_of_two(new), nil
    call('HSET', 'sizes', name .. 'buckets', count)
  end

  -- An id is a digest, of which only the first six bytes count.
  function buckets.key(id)
    if id ~= last_id then
      local index = struct.unpack('<I6', id) % 4294967291 % (2 * power)
      last_id, last_key = id, string.format('%s%d', name, index < count and index or index - power)
    end
    return last_key
  end

  function buckets.resize(change)
    items = items + change
    while items > count * per_bucket do
      local from, to = name .. (count - power), name .. count
      set_count(count + 1)
      move(from, to)
    end
    while count > 1 and items < (count - 1) * per_bucket * 0.8 do
      set_count(count - 1)
      move(name .. count, name .. (count - power))
    end
  end

  function buckets.save()
    if items ~= saved_items then
      call('HSET', 'sizes', name .. 'items', items)
    end
  end

  return buckets
end
