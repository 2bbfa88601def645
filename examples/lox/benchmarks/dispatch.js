// The same program as dispatch.lox.
"use strict";

class Step {
  constructor(amount) { this.amount = amount; this.next = null; }
  weight() { return 1; }
  apply(x) { return x + this.amount; }
}
class Down extends Step {
  apply(x) { return x - this.amount; }
}
class Twice extends Step {
  weight() { return 2; }
  apply(x) { return super.apply(super.apply(x)); }
}
class Clamp extends Step {
  weight() { return 3; }
  apply(x) { if (x > 5000) return x - 4000; return x + this.amount; }
}
class Mirror extends Step {
  apply(x) { return 9000 - x; }
}
class Heavy extends Down {
  weight() { return super.weight() + 4; }
}

function make(kind, amount) {
  if (kind === 0) return new Step(amount);
  if (kind === 1) return new Down(amount);
  if (kind === 2) return new Twice(amount);
  if (kind === 3) return new Clamp(amount);
  if (kind === 4) return new Mirror(amount);
  return new Heavy(amount);
}

function run(steps) {
  const first = make(0, 1);
  let last = first;
  let seed = 1;
  for (let i = 1; i < 60; i++) {
    seed = seed * 2 % 61;
    last.next = make(seed % 6, i);
    last = last.next;
  }
  last.next = first;

  let step = first;
  let x = 0;
  let total = 0;
  for (let i = 0; i < steps; i++) {
    x = step.apply(x);
    total += step.weight();
    if (total >= 999983) total -= 999983;
    step = step.next;
  }
  console.log(x);
  console.log(total);
}

run(100000000);
