-- Answers a DomainRequest.
local counts, numbers, unreported = {}, {}, {}
for i, row in ipairs(given.hosts) do
  numbers[i] = number('host_numbers', row[1])
  if numbers[i] == 0 then
    numbers[i] = call('HINCRBY', 'domain_hosts', row[2], 1)
    call('HSET', 'host_numbers', row[1], numbers[i])
  end
end
for _, domain in ipairs(given.spent) do
  if call('SADD', 'domains_reported', domain) == 1 then
    unreported[#unreported + 1] = domain
  end
end
for i, domain in ipairs(given.domains) do
  counts[i] = {
    number('domain_urls', domain),
    number('domain_bytes', domain),
    number('linking_domains', domain),
    call('SISMEMBER', 'domains_reported', domain),
    number('domain_hosts', domain),
  }
end
return { counts, numbers, unreported }
