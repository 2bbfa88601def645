-- The same program as raytracer.lox.
local function class(base) local c = {} for k, v in pairs(base or {}) do c[k] = v end c.__index = c return c end
local function new(c, ...) local o = setmetatable({}, c) o:init(...) return o end
local function root(x)
  local guess = (x + 1) / 2
  for i = 0, 11 do guess = (guess + x / guess) / 2 end
  return guess
end

local Vector = class()
  function Vector:init(x, y, z)
    self.x = x
    self.y = y
    self.z = z
  end
  function Vector:plus(other) return new(Vector, self.x + other.x, self.y + other.y, self.z + other.z) end
  function Vector:minus(other) return new(Vector, self.x - other.x, self.y - other.y, self.z - other.z) end
  function Vector:times(factor) return new(Vector, self.x * factor, self.y * factor, self.z * factor) end
  function Vector:dot(other) return self.x * other.x + self.y * other.y + self.z * other.z end
  function Vector:unit() return self:times(1 / root(self:dot(self))) end

local Ray = class()
  function Ray:init(origin, direction)
    self.origin = origin
    self.direction = direction
  end
  function Ray:at(distance) return self.origin:plus(self.direction:times(distance)) end

local Hit = class()
  function Hit:init(thing, distance)
    self.thing = thing
    self.distance = distance
  end

local Thing = class()
  function Thing:init(colour, shine, next)
    self.colour = colour
    self.shine = shine
    self.next = next
  end

local Sphere = class(Thing)
  function Sphere:init(centre, radius, colour, next)
    Thing.init(self, colour, 0.4, next)
    self.centre = centre
    self.radius = radius
  end
  function Sphere:normal(point) return point:minus(self.centre):times(1 / self.radius) end
  function Sphere:intersect(ray)
    local offset = self.centre:minus(ray.origin)
    local along = offset:dot(ray.direction)
    local inside = self.radius * self.radius - offset:dot(offset) + along * along
    if along < 0 or inside < 0 then return nil end
    return new(Hit, self, along - root(inside))
  end

local Plane = class(Thing)
  function Plane:init(up, height, colour, next)
    Thing.init(self, colour, 0.2, next)
    self.up = up
    self.height = height
  end
  function Plane:normal(point) return self.up end
  function Plane:intersect(ray)
    local slope = self.up:dot(ray.direction)
    if slope >= 0 then return nil end
    return new(Hit, self, (self.height - self.up:dot(ray.origin)) / slope)
  end

local Scene = class()
  function Scene:init(things, light)
    self.things = things
    self.light = light
  end
  function Scene:nearest(ray)
    local best
    local thing = self.things while thing ~= nil do
      local hit = thing:intersect(ray)
      if hit ~= nil and hit.distance > 0.001 and (best == nil or hit.distance < best.distance) then best = hit end
    thing = thing.next end
    return best
  end
  function Scene:trace(ray, depth)
    local hit = self:nearest(ray)
    if hit == nil then return new(Vector, 0.1, 0.1, 0.3) end
    local point = ray:at(hit.distance)
    local normal = hit.thing:normal(point)
    local toLight = self.light:minus(point):unit()
    local colour = hit.thing.colour:times(0.1)
    local lit = normal:dot(toLight)
    if lit > 0 and self:nearest(new(Ray, point, toLight)) == nil then
      colour = colour:plus(hit.thing.colour:times(lit))
    end
    if depth == 0 then return colour end
    local bounce = ray.direction:minus(normal:times(2 * normal:dot(ray.direction)))
    return colour:plus(self:trace(new(Ray, point, bounce), depth - 1):times(hit.thing.shine))
  end

local function render(size)
  local things = new(Plane, new(Vector, 0, 1, 0), -1, new(Vector, 0.8, 0.8, 0.8), nil)
  for i = 0, 5 do
    things = new(Sphere, new(Vector, i * 1.3 - 3, i * 0.2 - 0.3, 4 + i * 0.5), 0.7, new(Vector, i / 6, 0.5,
      1 - i / 6), things)
  end
  local scene = new(Scene, things, new(Vector, -3, 6, 0))
  local bright = 0
  for y = 0, size - 1 do
    for x = 0, size - 1 do
      local colour = scene:trace(new(Ray, new(Vector, 0, 0, 0), new(Vector, 2 * x / size - 1,
        1 - 2 * y / size, 1):unit()), 3)
      if colour:dot(colour) > 0.5 then bright = bright + 1 end
    end
  end
  print(bright)
end

render(900)
