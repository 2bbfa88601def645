-- The same program as evaluator.lox.
local function class(base) local c = {} for k, v in pairs(base or {}) do c[k] = v end c.__index = c return c end
local function new(c, ...) local o = setmetatable({}, c) o:init(...) return o end
local Binding = class()
  function Binding:init(name, value, outer)
    self.name = name
    self.value = value
    self.outer = outer
  end
  function Binding:find(name)
    local binding = self
    while binding.name ~= name do binding = binding.outer end
    return binding
  end

local Literal = class()
  function Literal:init(value) self.value = value end
  function Literal:run(scope) return self.value end

local Name = class()
  function Name:init(name) self.name = name end
  function Name:run(scope) return scope:find(self.name).value end

local Binary = class()
  function Binary:init(left, right)
    self.left = left
    self.right = right
  end

local Add = class(Binary)
  function Add:run(scope) return self.left:run(scope) + self.right:run(scope) end

local Subtract = class(Binary)
  function Subtract:run(scope) return self.left:run(scope) - self.right:run(scope) end

local Less = class(Binary)
  function Less:run(scope) return self.left:run(scope) < self.right:run(scope) end

local Sequence = class(Binary)
  function Sequence:run(scope)
    self.left:run(scope)
    return self.right:run(scope)
  end

local Loop = class(Binary)
  function Loop:run(scope)
    while self.left:run(scope) do self.right:run(scope) end
    return nil
  end

local Assign = class(Binary)
  function Assign:run(scope)
    local value = self.right:run(scope)
    scope:find(self.left).value = value
    return value
  end

local Declare = class(Binary)
  function Declare:run(scope) return self.right:run(new(Binding, self.left, 0, scope)) end

local Procedure = class()
  function Procedure:init(lambda, scope)
    self.lambda = lambda
    self.scope = scope
  end
  function Procedure:apply(argument)
    return self.lambda.right:run(new(Binding, self.lambda.left, argument, self.scope))
  end

local Lambda = class(Binary)
  function Lambda:run(scope) return new(Procedure, self, scope) end

local Call = class(Binary)
  function Call:run(scope) return self.left:run(scope):apply(self.right:run(scope)) end

local Choice = class(Binary)
  function Choice:init(test, left, right)
    Binary.init(self, left, right)
    self.test = test
  end
  function Choice:run(scope)
    if self.test:run(scope) then return self.left:run(scope) end
    return self.right:run(scope)
  end

local function recur(by) return new(Call, new(Name, "fib"), new(Subtract, new(Name, "n"), new(Literal, by))) end
local function increase(name, amount) return new(Assign, name, new(Add, new(Name, name), amount)) end

local fib = new(Lambda, "n", new(Choice, new(Less, new(Name, "n"), new(Literal, 2)), new(Name, "n"), new(Add,
  recur(1), recur(2))))
local spin = new(Loop, new(Less, new(Name, "j"), new(Literal, 10000)), increase("j", new(Literal, 1)))
local body = new(Sequence, increase("sum", new(Call, new(Name, "fib"), new(Literal, 19))), new(Declare, "j", spin))
local rounds = new(Loop, new(Less, new(Name, "i"), new(Literal, 230)), new(Sequence, body, increase("i",
  new(Literal, 1))))
local main = new(Sequence, new(Assign, "fib", fib), new(Sequence, rounds, new(Name, "sum")))
print(new(Declare, "fib", new(Declare, "sum", new(Declare, "i", main))):run(nil))
