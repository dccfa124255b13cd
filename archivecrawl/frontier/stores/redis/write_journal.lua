-- Each row has a journal's name and a part's number. The parts are the last arguments.
for i, row in ipairs(given.parts) do
  call('RPUSH', 'journal:' .. row[1], row[2], ARGV[5 + i])
  call('SADD', 'journals', row[1])
end
next_version()
return answer(0)
