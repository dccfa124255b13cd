-- Answers this shard's part of a DomainRequest, with each count and number after its name.
local counts, numbers, unreported = {}, {}, {}
for i, row in ipairs(given.hosts) do
  if number('host_numbers', row[1]) == 0 then
    call('HSET', 'host_numbers', row[1], call('HINCRBY', 'domain_hosts', row[2], 1))
  end
  numbers[i] = { row[1], number('host_numbers', row[1]) }
end
for _, domain in ipairs(given.spent) do
  if call('SADD', 'domains_reported', domain) == 1 then
    unreported[#unreported + 1] = domain
  end
end
for i, domain in ipairs(given.domains) do
  counts[i] = { domain, {
    number('domain_urls', domain),
    number('domain_bytes', domain),
    number('linking_domains', domain),
    call('SISMEMBER', 'domains_reported', domain),
    number('domain_hosts', domain),
  } }
end
return answer({ counts, numbers, unreported })
