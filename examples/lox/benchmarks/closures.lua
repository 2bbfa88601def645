-- The same program as closures.lox.
local function range(from, to)
  return function()
    if from >= to then return nil end
    from = from + 1
    return from - 1
  end
end

local function map(source, change)
  return function()
    local item = source()
    if item == nil then return nil end
    return change(item)
  end
end

local function filter(source, keep)
  return function()
    local item = source()
    while item ~= nil and not keep(item) do item = source() end
    return item
  end
end

local function each(source, visit)
  for item in source do visit(item) end
end

local function adder(amount)
  return function(x) return x + amount end
end

local function everyThird()
  local seen = 0
  return function(x)
    seen = seen + 1
    if seen < 3 then return false end
    seen = 0
    return x > 0
  end
end

local function run(rounds)
  local total = 0
  local function double(x) return 2 * x end
  local function collect(x)
    total = total + x
    if total >= 999983 then total = total - 999983 end
  end
  local shift = 0
  for _ = 1, rounds do
    shift = shift + 1
    if shift == 100 then shift = 0 end
    each(map(filter(map(range(0, 30), adder(shift)), everyThird()), double), collect)
  end
  print(total)
end

run(2000000)
