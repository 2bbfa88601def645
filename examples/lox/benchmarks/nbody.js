"use strict"; // The same program as nbody.lox.
function root(x) {
  let guess = (x + 1) / 2;
  let before = guess + 1;
  while (before - guess > 0.001) {
    before = guess;
    guess = (guess + x / guess) / 2;
  }
  return guess;
}

class Body {
  constructor(x, y, z, speed, mass, next) {
    this.x = x;
    this.y = y;
    this.z = z;
    this.vx = 0;
    this.vy = speed;
    this.vz = speed / 50;
    this.mass = mass;
    this.next = next;
  }
}

function advance(bodies, step) {
  for (let a = bodies; a !== null; a = a.next) {
    for (let b = a.next; b !== null; b = b.next) {
      const dx = a.x - b.x;
      const dy = a.y - b.y;
      const dz = a.z - b.z;
      const square = dx * dx + dy * dy + dz * dz;
      const pull = step / (square * root(square));
      a.vx = a.vx - dx * b.mass * pull;
      a.vy = a.vy - dy * b.mass * pull;
      a.vz = a.vz - dz * b.mass * pull;
      b.vx = b.vx + dx * a.mass * pull;
      b.vy = b.vy + dy * a.mass * pull;
      b.vz = b.vz + dz * a.mass * pull;
    }
  }
  for (let body = bodies; body !== null; body = body.next) {
    body.x = body.x + step * body.vx;
    body.y = body.y + step * body.vy;
    body.z = body.z + step * body.vz;
  }
}

function run(steps) {
  const sun = new Body(0, 0, 0, 0, 40, null);
  let bodies = sun;
  for (let i = 1; i < 5; i = i + 1) bodies = new Body(i * 1.7, 0, i / 10, root(40 / (i * 1.7)), i / 900, bodies);
  let orbits = 0;
  for (let step = 0; step < steps; step = step + 1) {
    const wasBelow = bodies.y < sun.y;
    advance(bodies, 0.005);
    if (wasBelow && bodies.y >= sun.y) orbits = orbits + 1;
  }
  console.log(orbits);
}

run(1500000);
