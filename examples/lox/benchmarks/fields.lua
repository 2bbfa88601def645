-- The same program as fields.lox.
local function Dot(x, speed, next) return { x = x, speed = speed, hits = 0, next = next } end
local function Ball(x, speed, next) return { radius = 2, next = next, x = x, hits = 0, speed = speed } end
local function Crate(x, speed, next)
  return { width = 3, height = 4, hits = 0, speed = speed, next = next, x = x }
end
local function Spark(x, speed, next) return { speed = speed, x = x, next = next, heat = 9, hits = 0 } end

local function advance(body)
  while body do
    local x = body.x + body.speed
    if x < 0 or x > 10000 then
      body.speed = -body.speed
      body.hits = body.hits + 1
    else
      body.x = x
    end
    body = body.next
  end
end

local function run(rounds)
  local bodies = false
  for i = 1, 50 do
    bodies = Dot(i, i, bodies)
    bodies = Ball(2 * i, 51 - i, bodies)
    bodies = Crate(3 * i, 7, bodies)
    bodies = Spark(4 * i, i + 11, bodies)
  end
  for _ = 1, rounds do advance(bodies) end
  local body, places, hits = bodies, 0, 0
  while body do
    places = (places + body.x) % 999983
    hits = hits + body.hits
    body = body.next
  end
  print(places)
  print(hits)
end

run(750000)
