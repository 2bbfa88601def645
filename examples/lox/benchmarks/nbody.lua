-- The same program as nbody.lox.
local function class(base) local c = {} for k, v in pairs(base or {}) do c[k] = v end c.__index = c return c end
local function new(c, ...) local o = setmetatable({}, c) o:init(...) return o end
local function root(x)
  local guess = (x + 1) / 2
  local before = guess + 1
  while before - guess > 0.001 do
    before = guess
    guess = (guess + x / guess) / 2
  end
  return guess
end

local Body = class()
  function Body:init(x, y, z, speed, mass, next)
    self.x = x
    self.y = y
    self.z = z
    self.vx = 0
    self.vy = speed
    self.vz = speed / 50
    self.mass = mass
    self.next = next
  end

local function advance(bodies, step)
  local a = bodies while a ~= nil do
    local b = a.next while b ~= nil do
      local dx = a.x - b.x
      local dy = a.y - b.y
      local dz = a.z - b.z
      local square = dx * dx + dy * dy + dz * dz
      local pull = step / (square * root(square))
      a.vx = a.vx - dx * b.mass * pull
      a.vy = a.vy - dy * b.mass * pull
      a.vz = a.vz - dz * b.mass * pull
      b.vx = b.vx + dx * a.mass * pull
      b.vy = b.vy + dy * a.mass * pull
      b.vz = b.vz + dz * a.mass * pull
    b = b.next end
  a = a.next end
  local body = bodies while body ~= nil do
    body.x = body.x + step * body.vx
    body.y = body.y + step * body.vy
    body.z = body.z + step * body.vz
  body = body.next end
end

local function run(steps)
  local sun = new(Body, 0, 0, 0, 0, 40, nil)
  local bodies = sun
  for i = 1, 4 do bodies = new(Body, i * 1.7, 0, i / 10, root(40 / (i * 1.7)), i / 900, bodies) end
  local orbits = 0
  for step = 0, steps - 1 do
    local wasBelow = bodies.y < sun.y
    advance(bodies, 0.005)
    if wasBelow and bodies.y >= sun.y then orbits = orbits + 1 end
  end
  print(orbits)
end

run(1500000)
