-- The same program as allocation.lox.
local function Node(key, count, left, right) return { key = key, count = count, left = left, right = right } end

local function insert(node, key)
  if not node then return Node(key, 1, false, false) end
  if key < node.key then return Node(node.key, node.count, insert(node.left, key), node.right) end
  if key > node.key then return Node(node.key, node.count, node.left, insert(node.right, key)) end
  return Node(key, node.count + 1, node.left, node.right)
end

local function weigh(node, depth)
  if not node then return 0 end
  return (node.count * depth + weigh(node.left, depth + 1) + weigh(node.right, depth + 1)) % 999983
end

local function run(insertions)
  local tree, key = false, 1
  for _ = 1, insertions do
    key = key + 6187
    if key >= 10007 then key = key - 10007 end
    tree = insert(tree, key)
  end
  print(weigh(tree, 1))
end

run(3000000)
