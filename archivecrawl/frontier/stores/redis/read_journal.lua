-- Drops what has been delivered, and returns the next numbers and parts as they are.
trim_journals({ { given.name, given.delivered } })
return call('LRANGE', 'journal:' .. given.name, 0, 31)
