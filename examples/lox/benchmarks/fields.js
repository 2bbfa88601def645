// The same program as fields.lox.
"use strict";

class Dot {
  constructor(x, speed, next) { this.x = x; this.speed = speed; this.hits = 0; this.next = next; }
}
class Ball {
  constructor(x, speed, next) {
    this.radius = 2; this.next = next; this.x = x; this.hits = 0; this.speed = speed;
  }
}
class Crate {
  constructor(x, speed, next) {
    this.width = 3; this.height = 4; this.hits = 0; this.speed = speed; this.next = next; this.x = x;
  }
}
class Spark {
  constructor(x, speed, next) {
    this.speed = speed; this.x = x; this.next = next; this.heat = 9; this.hits = 0;
  }
}

function advance(body) {
  while (body !== null) {
    const x = body.x + body.speed;
    if (x < 0 || x > 10000) {
      body.speed = -body.speed;
      body.hits += 1;
    } else {
      body.x = x;
    }
    body = body.next;
  }
}

function run(rounds) {
  let bodies = null;
  for (let i = 1; i <= 50; i++) {
    bodies = new Dot(i, i, bodies);
    bodies = new Ball(2 * i, 51 - i, bodies);
    bodies = new Crate(3 * i, 7, bodies);
    bodies = new Spark(4 * i, i + 11, bodies);
  }
  for (let round = 0; round < rounds; round++) advance(bodies);
  let places = 0;
  let hits = 0;
  for (let body = bodies; body !== null; body = body.next) {
    places = (places + body.x) % 999983;
    hits += body.hits;
  }
  console.log(places);
  console.log(hits);
}

run(750000);
