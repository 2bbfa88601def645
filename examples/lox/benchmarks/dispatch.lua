-- The same program as dispatch.lox. A class copies its parent's methods, as in Lox.
local function class(parent)
  local methods = {}
  for name, method in pairs(parent or {}) do methods[name] = method end
  methods.__index = methods
  return methods
end

local function new(methods, amount) return setmetatable({ amount = amount, next = false }, methods) end

local Step = class()
function Step.weight() return 1 end
function Step:apply(x) return x + self.amount end
local Down = class(Step)
function Down:apply(x) return x - self.amount end
local Twice = class(Step)
function Twice.weight() return 2 end
function Twice:apply(x) return Step.apply(self, Step.apply(self, x)) end
local Clamp = class(Step)
function Clamp.weight() return 3 end
function Clamp:apply(x)
  if x > 5000 then return x - 4000 end
  return x + self.amount
end
local Mirror = class(Step)
function Mirror.apply(_, x) return 9000 - x end
local Heavy = class(Down)
function Heavy:weight() return Down.weight(self) + 4 end

local kinds = { [0] = Step, Down, Twice, Clamp, Mirror, Heavy }

local function run(steps)
  local first = new(Step, 1)
  local last, seed = first, 1
  for i = 1, 59 do
    seed = seed * 2 % 61
    last.next = new(kinds[seed % 6], i)
    last = last.next
  end
  last.next = first

  local step, x, total = first, 0, 0
  for _ = 1, steps do
    x = step:apply(x)
    total = total + step:weight()
    if total >= 999983 then total = total - 999983 end
    step = step.next
  end
  print(x)
  print(total)
end

run(100000000)
