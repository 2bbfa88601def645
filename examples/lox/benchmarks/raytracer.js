"use strict"; // The same program as raytracer.lox.
function root(x) {
  let guess = (x + 1) / 2;
  for (let i = 0; i < 12; i = i + 1) guess = (guess + x / guess) / 2;
  return guess;
}

class Vector {
  constructor(x, y, z) {
    this.x = x;
    this.y = y;
    this.z = z;
  }
  plus(other) { return new Vector(this.x + other.x, this.y + other.y, this.z + other.z); }
  minus(other) { return new Vector(this.x - other.x, this.y - other.y, this.z - other.z); }
  times(factor) { return new Vector(this.x * factor, this.y * factor, this.z * factor); }
  dot(other) { return this.x * other.x + this.y * other.y + this.z * other.z; }
  unit() { return this.times(1 / root(this.dot(this))); }
}

class Ray {
  constructor(origin, direction) {
    this.origin = origin;
    this.direction = direction;
  }
  at(distance) { return this.origin.plus(this.direction.times(distance)); }
}

class Hit {
  constructor(thing, distance) {
    this.thing = thing;
    this.distance = distance;
  }
}

class Thing {
  constructor(colour, shine, next) {
    this.colour = colour;
    this.shine = shine;
    this.next = next;
  }
}

class Sphere extends Thing {
  constructor(centre, radius, colour, next) {
    super(colour, 0.4, next);
    this.centre = centre;
    this.radius = radius;
  }
  normal(point) { return point.minus(this.centre).times(1 / this.radius); }
  intersect(ray) {
    const offset = this.centre.minus(ray.origin);
    const along = offset.dot(ray.direction);
    const inside = this.radius * this.radius - offset.dot(offset) + along * along;
    if (along < 0 || inside < 0) return null;
    return new Hit(this, along - root(inside));
  }
}

class Plane extends Thing {
  constructor(up, height, colour, next) {
    super(colour, 0.2, next);
    this.up = up;
    this.height = height;
  }
  normal(point) { return this.up; }
  intersect(ray) {
    const slope = this.up.dot(ray.direction);
    if (slope >= 0) return null;
    return new Hit(this, (this.height - this.up.dot(ray.origin)) / slope);
  }
}

class Scene {
  constructor(things, light) {
    this.things = things;
    this.light = light;
  }
  nearest(ray) {
    let best = null;
    for (let thing = this.things; thing !== null; thing = thing.next) {
      const hit = thing.intersect(ray);
      if (hit !== null && hit.distance > 0.001 && (best === null || hit.distance < best.distance)) best = hit;
    }
    return best;
  }
  trace(ray, depth) {
    const hit = this.nearest(ray);
    if (hit === null) return new Vector(0.1, 0.1, 0.3);
    const point = ray.at(hit.distance);
    const normal = hit.thing.normal(point);
    const toLight = this.light.minus(point).unit();
    let colour = hit.thing.colour.times(0.1);
    const lit = normal.dot(toLight);
    if (lit > 0 && this.nearest(new Ray(point, toLight)) === null) colour = colour.plus(hit.thing.colour.times(lit));
    if (depth === 0) return colour;
    const bounce = ray.direction.minus(normal.times(2 * normal.dot(ray.direction)));
    return colour.plus(this.trace(new Ray(point, bounce), depth - 1).times(hit.thing.shine));
  }
}

function render(size) {
  let things = new Plane(new Vector(0, 1, 0), -1, new Vector(0.8, 0.8, 0.8), null);
  for (let i = 0; i < 6; i = i + 1) {
    things = new Sphere(new Vector(i * 1.3 - 3, i * 0.2 - 0.3, 4 + i * 0.5), 0.7, new Vector(i / 6, 0.5, 1 - i / 6), things);
  }
  const scene = new Scene(things, new Vector(-3, 6, 0));
  let bright = 0;
  for (let y = 0; y < size; y = y + 1) {
    for (let x = 0; x < size; x = x + 1) {
      const colour = scene.trace(new Ray(new Vector(0, 0, 0), new Vector(2 * x / size - 1, 1 - 2 * y / size, 1).unit()), 3);
      if (colour.dot(colour) > 0.5) bright = bright + 1;
    }
  }
  console.log(bright);
}

render(900);
