-- The same program as combinators.lox.
local function class(base) local c = {} for k, v in pairs(base or {}) do c[k] = v end c.__index = c return c end
local function new(c, ...) local o = setmetatable({}, c) o:init(...) return o end
local Token = class()
  function Token:init(kind, value, next)
    self.kind = kind
    self.value = value
    self.next = next
  end

local Success = class()
  function Success:init(value, rest)
    self.value = value
    self.rest = rest
  end

local function token(kind)
  local function parse(input)
    if input == nil or input.kind ~= kind then return nil end
    return new(Success, input.value, input.next)
  end
  return parse
end

local function pure(value)
  local function parse(input) return new(Success, value, input) end
  return parse
end

local function bind(parser, continuation)
  local function parse(input)
    local result = parser(input)
    if result == nil then return nil end
    return continuation(result.value)(result.rest)
  end
  return parse
end

local function either(one, other)
  local function parse(input) return one(input) or other(input) end
  return parse
end

local function giving(parser, value)
  local function replace(found) return pure(value) end
  return bind(parser, replace)
end

local function between(opening, parser, closing)
  local function finish(value) return giving(closing, value) end
  local function inside(found) return bind(parser, finish) end
  return bind(opening, inside)
end

local function chain(operand, operator)
  local function rest(left)
    local function withOperator(apply)
      local function withRight(right) return rest(apply(left, right)) end
      return bind(operand, withRight)
    end
    return either(bind(operator, withOperator), pure(left))
  end
  return bind(operand, rest)
end

local function add(a, b) return a + b end
local function subtract(a, b) return a - b end
local function multiply(a, b) return a * b end

local sum
local function expression(input) return sum(input) end
local atom = either(token("number"), between(token("("), expression, token(")")))
local product = chain(atom, giving(token("*"), multiply))
sum = chain(product, either(giving(token("+"), add), giving(token("-"), subtract)))

local function tokens(depth, next)
  if depth == 0 then return new(Token, "number", 1, next) end
  local closed = new(Token, ")", nil, new(Token, "*", nil, new(Token, "number", 1, next)))
  local right = new(Token, "+", nil, tokens(depth - 1, new(Token, "-", nil, new(Token, "number", 0, closed))))
  return new(Token, "(", nil, tokens(depth - 1, right))
end

local function run(rounds)
  local input = tokens(8, nil)
  local total = 0
  for round = 0, rounds - 1 do total = total + expression(input).value end
  print(total)
end

run(3000)
