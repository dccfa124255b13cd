-- The changes that this shard keeps until their own shards have them: see journal.py.
--   journal:<shard> <worker>   list: a part's number, the part, the next one's number, and so on
--   journals                   set of "<shard> <worker>"

-- Each row has a journal's name, and the last number that its shard has confirmed.
local function trim_journals(rows)
  for _, row in ipairs(rows) do
    local key = 'journal:' .. row[1]
    local first = call('LINDEX', key, 0)
    while first and tonumber(first) <= row[2] do
      call('LTRIM', key, 2, -1)
      first = call('LINDEX', key, 0)
    end
    if not first then
      call('SREM', 'journals', row[1])
    end
  end
end

-- The names of this worker's journals, and of those whose worker has no lease.
local function list_journals()
  local own, abandoned = {}, {}
  for _, name in ipairs(call('SMEMBERS', 'journals')) do
    local writer = string.match(name, ' (.*)')
    if writer == worker then
      own[#own + 1] = name
    elseif not call('ZSCORE', 'workers', writer) then
      abandoned[#abandoned + 1] = name
    end
  end
  return own, abandoned
end
