-- The same program as splay.lox.
local function class(base) local c = {} for k, v in pairs(base or {}) do c[k] = v end c.__index = c return c end
local function new(c, ...) local o = setmetatable({}, c) o:init(...) return o end
local Node = class()
  function Node:init(key, value)
    self.key = key
    self.value = value
    self.left = nil
    self.right = nil
  end

local Payload = class()
  function Payload:init(left, right)
    self.left = left
    self.right = right
  end

local Tree = class()
  function Tree:init()
    self.root = nil
    self.size = 0
  end
  function Tree:splay(key)
    local top = new(Node, 0, nil)
    local left = top
    local right = top
    local at = self.root
    local going = true
    while going do
      if key < at.key and at.left ~= nil then
        if key < at.left.key then at = self:rotateRight(at) end
        going = at.left ~= nil
        if going then
          right.left = at
          right = at
          at = at.left
        end
      elseif key > at.key and at.right ~= nil then
        if key > at.right.key then at = self:rotateLeft(at) end
        going = at.right ~= nil
        if going then
          left.right = at
          left = at
          at = at.right
        end
      else
        going = false
      end
    end
    left.right = at.left
    right.left = at.right
    at.left = top.right
    at.right = top.left
    self.root = at
  end
  function Tree:rotateRight(node)
    local child = node.left
    node.left = child.right
    child.right = node
    return child
  end
  function Tree:rotateLeft(node)
    local child = node.right
    node.right = child.left
    child.left = node
    return child
  end
  function Tree:insert(key, value)
    local node = new(Node, key, value)
    if self.root ~= nil then
      self:splay(key)
      if self.root.key == key then return end
      if key > self.root.key then
        node.left = self.root
        node.right = self.root.right
        self.root.right = nil
      else
        node.right = self.root
        node.left = self.root.left
        self.root.left = nil
      end
    end
    self.root = node
    self.size = self.size + 1
  end
  function Tree:removeNear(key)
    self:splay(key)
    local right = self.root.right
    local removed = self.root.key
    self.root = self.root.left
    if self.root == nil then
      self.root = right
    else
      self:splay(removed)
      self.root.right = right
    end
    self.size = self.size - 1
  end

local function payload(depth)
  if depth == 0 then return new(Payload, "leaf", depth) end
  return new(Payload, payload(depth - 1), payload(depth - 1))
end

local seed = 1
local function random()
  seed = seed * 5 + 17
  while seed >= 999983 do seed = seed - 999983 end
  return seed
end

local function run(size, changes)
  local tree = new(Tree)
  while tree.size < size do tree:insert(random(), payload(4)) end
  for i = 0, changes - 1 do
    tree:insert(random(), payload(4))
    if tree.size > size then tree:removeNear(random()) end
  end
  print(tree.size)
  print(tree.root.key)
end

run(8000, 300000)
