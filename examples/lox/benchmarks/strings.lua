-- The same program as strings.lox.
local function numeral(n)
  local text = ""
  local unit = 1000 while unit >= 1 do
    local count = 0
    while n >= unit do
      n = n - unit
      count = count + 1
    end
    if count > 0 or text ~= "" or unit == 1 then text = text .. string.char(48 + count) end
  unit = unit / 10 end
  return text
end

local function padded(text, width)
  for i = 0, width - 1 do text = text .. "." end
  return text
end

local function row(index, width)
  return "<tr><td>" .. numeral(index) .. "</td><td>" .. padded("item", width) .. "</td></tr>"
end

local function report(rows)
  local text = "<table>"
  local width = 0
  for i = 0, rows - 1 do
    text = text .. row(i, width)
    width = width + 1
    if width > 20 then width = 0 end
  end
  return text .. "</table>"
end

local function run(rounds)
  local expected = report(5000)
  local same = 0
  for round = 0, rounds - 1 do
    if report(5000) == expected then same = same + 1 end
  end
  print(same)
  print(row(42, 3))
end

run(300)
