-- Goes on with what apply.lua began. Returns 1 if there is more to do.
for _, host in ipairs(given.hosts) do
  if recall(host) then
    return 1
  end
end
return 0
