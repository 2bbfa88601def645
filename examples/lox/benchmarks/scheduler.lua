-- The same program as scheduler.lox. A class copies its parent's methods, as in Lox.
local function class(parent)
  local methods = {}
  for name, method in pairs(parent or {}) do methods[name] = method end
  methods.__index = methods
  return methods
end

local function Message(value) return { value = value, link = false } end

local Queue = class()
local function newQueue() return setmetatable({ head = false, tail = false }, Queue) end
function Queue:isEmpty() return not self.head end
function Queue:push(item)
  item.link = false
  if self.head then self.tail.link = item else self.head = item end
  self.tail = item
end
function Queue:pop()
  local item = self.head
  self.head = item.link
  return item
end

local Task = class()
local function new(methods, ready, target)
  local task = { ready = ready, target = target, mailbox = newQueue(), isQueued = false, state = 0, link = false }
  return setmetatable(task, methods)
end
function Task:send(message)
  self.mailbox:push(message)
  self:wake()
end
function Task:wake()
  if self.isQueued then return end
  self.isQueued = true
  self.ready:push(self)
end
function Task:turn()
  self.isQueued = false
  self:handle(self.mailbox:pop())
  if not self.mailbox:isEmpty() then self:wake() end
end

local Source = class(Task)
function Source:handle(message)
  self.state = self.state + 7
  if self.state >= 1000 then self.state = self.state - 1000 end
  self.target:send(Message(self.state))
  message.value = message.value - 1
  if message.value > 0 then self:send(message) end
end

local Relay = class(Task)
function Relay:handle(message)
  message.value = message.value + 1
  self.target:send(message)
end

local Pairer = class(Task)
function Pairer:handle(message)
  if self.state == 0 then
    self.state = message.value
  else
    self.target:send(Message(self.state + message.value))
    self.state = 0
  end
end

local Sink = class(Task)
function Sink:handle(message)
  self.state = self.state + message.value
  if self.state >= 999983 then self.state = self.state - 999983 end
end

local function run(messages)
  local ready = newQueue()
  local sink = new(Sink, ready, false)
  for _ = 1, 2 do
    local pairer = new(Pairer, ready, new(Relay, ready, sink))
    new(Source, ready, new(Relay, ready, new(Relay, ready, pairer))):send(Message(messages))
  end
  local turns = 0
  while not ready:isEmpty() do
    ready:pop():turn()
    turns = turns + 1
    if turns == 999983 then turns = 0 end
  end
  print(sink.state)
  print(turns)
end

run(5000000)
