-- The same program as redblack.lox.
local function class(base) local c = {} for k, v in pairs(base or {}) do c[k] = v end c.__index = c return c end
local function new(c, ...) local o = setmetatable({}, c) o:init(...) return o end
local Node = class()
  function Node:init(key, value)
    self.key = key
    self.value = value
    self.left = nil
    self.right = nil
    self.red = true
  end

local function isRed(node)
  return node ~= nil and node.red
end

local function rotateLeft(node)
  local child = node.right
  node.right = child.left
  child.left = node
  child.red = node.red
  node.red = true
  return child
end

local function rotateRight(node)
  local child = node.left
  node.left = child.right
  child.right = node
  child.red = node.red
  node.red = true
  return child
end

local function insert(node, key, value)
  if node == nil then return new(Node, key, value) end
  if key < node.key then node.left = insert(node.left, key, value)
  elseif key > node.key then node.right = insert(node.right, key, value)
  else node.value = value end
  if isRed(node.right) and not isRed(node.left) then node = rotateLeft(node) end
  if isRed(node.left) and isRed(node.left.left) then node = rotateRight(node) end
  if isRed(node.left) and isRed(node.right) then
    node.red = true
    node.left.red = false
    node.right.red = false
  end
  return node
end

local Dictionary = class()
  function Dictionary:init()
    self.root = nil
  end
  function Dictionary:put(key, value)
    self.root = insert(self.root, key, value)
    self.root.red = false
  end
  function Dictionary:find(key)
    local node = self.root
    while node ~= nil do
      if key == node.key then return node.value end
      if key < node.key then node = node.left
      else node = node.right end
    end
    return nil
  end

local function visit(node, action)
  if node == nil then return end
  visit(node.left, action)
  action(node.key, node.value)
  visit(node.right, action)
end

local function advance(key)
  key = key * 3 + 7
  while key >= 100003 do key = key - 100003 end
  return key
end

local function run(rounds)
  local found = 0
  local entries = 0
  local key = 1
  local function count(k, v)
    if k > v then entries = entries + 1 end
  end
  for round = 0, rounds - 1 do
    local dictionary = new(Dictionary)
    for i = 0, 19999 do
      key = advance(key)
      dictionary:put(key, i)
    end
    for j = 0, 39999 do
      key = advance(key)
      if dictionary:find(key + j) ~= nil then found = found + 1 end
    end
    visit(dictionary.root, count)
  end
  print(found)
  print(entries)
end

run(50)
