-- The same program as constraints.lox.
local function class(base) local c = {} for k, v in pairs(base or {}) do c[k] = v end c.__index = c return c end
local function new(c, ...) local o = setmetatable({}, c) o:init(...) return o end
local Link = class()
  function Link:init(item, next)
    self.item = item
    self.next = next
  end

local Queue = class()
  function Queue:init()
    self.first = nil
    self.last = nil
  end
  function Queue:add(item)
    local link = new(Link, item, nil)
    if self.first == nil then self.first = link
    else self.last.next = link end
    self.last = link
  end
  function Queue:take()
    local item = self.first.item
    self.first = self.first.next
    return item
  end
  function Queue:each(action)
    local link = self.first while link ~= nil do action(link.item) link = link.next end
  end

local Variable = class()
  function Variable:init(value)
    self.value = value
    self.constraints = new(Queue)
    self.source = nil
    self.mark = 0
  end

local Constraint = class()
  function Constraint:init(one, other)
    self.one = one
    self.other = other
    self.forward = true
    one.constraints:add(self)
    other.constraints:add(self)
  end
  function Constraint:input()
    if self.forward then return self.one end
    return self.other
  end
  function Constraint:output()
    if self.forward then return self.other end
    return self.one
  end
  function Constraint:flowFrom(variable)
    self.forward = variable == self.one
    self:output().source = self
  end

local Equality = class(Constraint)
  function Equality:execute() self:output().value = self:input().value end

local Offset = class(Constraint)
  function Offset:init(one, other, amount)
    Constraint.init(self, one, other)
    self.amount = amount
  end
  function Offset:execute()
    if self.forward then self.other.value = self.one.value + self.amount.value
    else self.one.value = self.other.value - self.amount.value end
  end

local Scale = class(Offset)
  function Scale:init(one, other, amount, factor)
    Offset.init(self, one, other, amount)
    self.factor = factor
  end
  function Scale:execute()
    if self.forward then self.other.value = self.one.value * self.factor.value + self.amount.value
    else self.one.value = (self.other.value - self.amount.value) / self.factor.value end
  end

local Planner = class()
  function Planner:init()
    self.mark = 0
  end
  function Planner:plan(edited)
    self.mark = self.mark + 1
    local mark = self.mark
    local steps = new(Queue)
    local pending = new(Queue)
    edited.mark = mark
    edited.source = nil
    pending:add(edited)
    while pending.first ~= nil do
      local variable = pending:take()
      local function consider(constraint)
        if constraint.one.mark == mark and constraint.other.mark == mark then return end
        constraint:flowFrom(variable)
        constraint:output().mark = mark
        steps:add(constraint)
        pending:add(constraint:output())
      end
      variable.constraints:each(consider)
    end
    return steps
  end
  function Planner:change(variable, value, times)
    local steps = self:plan(variable)
    local function perform(constraint) constraint:execute() end
    for i = 0, times - 1 do
      variable.value = value + i
      steps:each(perform)
    end
  end

local function chain(planner, size)
  local first = new(Variable, 0)
  local last = first
  for i = 0, size - 1 do
    local middle = new(Variable, 0)
    local next = new(Variable, 0)
    new(Equality, last, middle)
    new(Offset, middle, next, new(Variable, 1))
    last = next
  end
  planner:change(first, 5, 20)
  planner:change(last, last.value, 20)
  return first.value
end

local function projection(planner, size)
  local source = new(Variable, 0)
  local factor = new(Variable, 4)
  local shift = new(Variable, 100)
  local target
  for i = 0, size - 1 do
    target = new(Variable, 0)
    new(Scale, source, target, shift, factor)
  end
  planner:change(source, 7, 10)
  planner:change(target, 111, 10)
  return source.value
end

local total = 0
for round = 0, 4999 do
  total = total + chain(new(Planner), 100) + projection(new(Planner), 100)
end
print(total)
