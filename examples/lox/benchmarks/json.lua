-- The same program as json.lox.
local function class(base) local c = {} for k, v in pairs(base or {}) do c[k] = v end c.__index = c return c end
local function new(c, ...) local o = setmetatable({}, c) o:init(...) return o end
local Link = class()
  function Link:init(item)
    self.item = item
    self.next = nil
  end

local Chain = class()
  function Chain:init()
    self.head = new(Link, nil)
    self.tail = self.head
  end
  function Chain:add(item)
    self.tail.next = new(Link, item)
    self.tail = self.tail.next
    return self
  end

local Atom = class()
  function Atom:init(text) self.text = text end
  function Atom:weight() return 1 end
  function Atom:write() return self.text end

local Text = class(Atom)
  function Text:write() return "'" .. self.text .. "'" end

local Amount = class()
  function Amount:init(value, text)
    self.value = value
    self.text = text
  end
  function Amount:weight() return self.value end
  function Amount:write() return self.text end

local Pair = class()
  function Pair:init(key, value)
    self.key = key
    self.value = value
  end
  function Pair:weight() return self.value:weight() end
  function Pair:write() return self.key:write() .. ":" .. self.value:write() end

local Group = class()
  function Group:init(opening, closing)
    self.opening = opening
    self.closing = closing
    self.members = new(Chain)
  end
  function Group:weight()
    local sum = 0
    local link = self.members.head.next while link ~= nil do sum = sum + link.item:weight() link = link.next end
    return sum
  end
  function Group:write()
    local text = self.opening
    local link = self.members.head.next while link ~= nil do
      text = text .. link.item:write()
      if link.next ~= nil then text = text .. "," end
    link = link.next end
    return text .. self.closing
  end

local function digit(c)
  if c == "0" then return 0 end
  if c == "1" then return 1 end
  if c == "2" then return 2 end
  if c == "3" then return 3 end
  if c == "4" then return 4 end
  if c == "5" then return 5 end
  if c == "6" then return 6 end
  if c == "7" then return 7 end
  if c == "8" then return 8 end
  if c == "9" then return 9 end
  return nil
end

local Parser = class()
  function Parser:init(characters) self.at = characters.head.next end
  function Parser:peek() return self.at.item end
  function Parser:take()
    local c = self.at.item
    self.at = self.at.next
    return c
  end
  function Parser:accept(c)
    while self:peek() == " " do self:take() end
    if self:peek() ~= c then return false end
    self:take()
    return true
  end
  function Parser:parse()
    if self:accept("[") then return self:group(new(Group, "[", "]"), false) end
    if self:accept("{") then return self:group(new(Group, "{", "}"), true) end
    local text = ""
    if self:accept("'") then
      while self:peek() ~= "'" do text = text .. self:take() end
      self:take()
      return new(Text, text)
    end
    if digit(self:peek()) == nil then
      for i = 0, 3 do text = text .. self:take() end
      return new(Atom, text)
    end
    local value = 0
    while digit(self:peek()) ~= nil do
      value = value * 10 + digit(self:peek())
      text = text .. self:take()
    end
    return new(Amount, value, text)
  end
  function Parser:group(result, hasKeys)
    while not self:accept(result.closing) do
      local member = self:parse()
      if hasKeys and self:accept(":") then member = new(Pair, member, self:parse()) end
      result.members:add(member)
      self:accept(",")
    end
    return result
  end

local function quoted(out, code, size)
  out:add("'")
  for i = 0, size - 1 do out:add(string.char(97 + code + i)) end
  return out:add("'")
end

local function document(out, depth, code)
  out:add("{")
  quoted(out, code, 4):add(":"):add(" "):add(string.char(49 + depth)):add(string.char(48 + code)):add(","):add(" ")
  quoted(out, code + 1, 7):add(":"):add("t"):add("r"):add("u"):add("e"):add(",")
  quoted(out, depth, 2):add(":")
  quoted(out, code, 3 + 3 * depth):add(",")
  quoted(out, 9, 5):add(":"):add("[")
  for i = 0, depth - 1 do document(out, depth - 1, i):add(",") end
  return out:add("n"):add("u"):add("l"):add("l"):add("]"):add("}")
end

local function run(rounds)
  local characters = document(new(Chain), 5, 0):add(" ")
  local expected = new(Parser, characters):parse():write()
  local same = 0
  local weight = 0
  for round = 0, rounds - 1 do
    local tree = new(Parser, characters):parse()
    weight = tree:weight()
    if tree:write() == expected then same = same + 1 end
  end
  print(weight)
  print(same)
end

run(900)
