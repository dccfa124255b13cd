-- A sorted set of any size, kept in pages that are small enough to be listpacks.
--
-- The first page is <name>. Each other is "<name> <least score>", and is listed in pages:<name>.

local PAGE = 64
local pages = {}

-- Also returns the page's least score, unless it is the first page.
local function page_for(name, score)
  local least = call('ZREVRANGEBYSCORE', 'pages:' .. name, score, '-inf', 'LIMIT', 0, 1)[1]
  return least and name .. ' ' .. least or name, least
end

-- Moves the members from a rank on to a new page. Those of one score stay together.
local function split(name, page, rank)
  local least = call('ZRANGE', page, rank, rank, 'WITHSCORES')[2]
  if call('ZCOUNT', page, '-inf', '(' .. least) > 0 then
    call('ZRANGESTORE', name .. ' ' .. least, prefix .. page, least, '+inf', 'BYSCORE')
    call('ZREMRANGEBYSCORE', page, least, '+inf')
    call('ZADD', 'pages:' .. name, least, least)
  end
end

function pages.add(name, score, member)
  local page = page_for(name, score)
  call('ZADD', page, score, member)
  local size = call('ZCARD', page)
  if size > PAGE then
    -- Most members come last, and then the page is left full.
    local is_last = call('ZRANK', page, member) == size - 1
    split(name, page, is_last and size - 1 or math.floor(size / 2))
  end
end

function pages.remove(name, score, member)
  local page, least = page_for(name, score)
  call('ZREM', page, member)
  if least and call('EXISTS', page) == 0 then
    call('ZREM', 'pages:' .. name, least)
  end
end

function pages.exists(name)
  return call('EXISTS', name, prefix .. 'pages:' .. name) > 0
end

-- The first `count` members, of those with scores up to `most`.
function pages.first(name, count, most)
  most = most or '+inf'
  local members, rank = call('ZRANGEBYSCORE', name, '-inf', most, 'LIMIT', 0, count), 0
  while #members < count do
    local least = call('ZRANGEBYSCORE', 'pages:' .. name, '-inf', most, 'LIMIT', rank, 1)[1]
    if not least then
      break
    end
    local page = name .. ' ' .. least
    for _, member in ipairs(call('ZRANGEBYSCORE', page, '-inf', most, 'LIMIT', 0, count - #members)) do
      members[#members + 1] = member
    end
    rank = rank + 1
  end
  return members
end

function pages.least_score(name)
  local score = call('ZRANGE', name, 0, 0, 'WITHSCORES')[2]
  local least = not score and call('ZRANGE', 'pages:' .. name, 0, 0)[1]
  return least and call('ZRANGE', name .. ' ' .. least, 0, 0, 'WITHSCORES')[2] or score
end
