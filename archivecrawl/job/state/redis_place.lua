-- Goes first in each script that works on one place of a run: see Place in redis_run.py.
local prefix = KEYS[2]

-- Runs a Redis command on one of the place's keys.
local function call(command, key, ...)
  return redis.call(command, prefix .. key, ...)
end

local function number(hash, field)
  return tonumber(call('HGET', hash, field)) or 0
end

if redis.call('HGET', KEYS[1], 'id') ~= ARGV[1] then
  return redis.error_reply('GONE')
end
