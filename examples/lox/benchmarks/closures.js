// The same program as closures.lox.
"use strict";

function range(from, to) {
  return () => from >= to ? null : from++;
}

function map(source, change) {
  return () => {
    const item = source();
    return item === null ? null : change(item);
  };
}

function filter(source, keep) {
  return () => {
    let item = source();
    while (item !== null && !keep(item)) item = source();
    return item;
  };
}

function each(source, visit) {
  for (let item = source(); item !== null; item = source()) visit(item);
}

function adder(amount) {
  return (x) => x + amount;
}

function everyThird() {
  let seen = 0;
  return (x) => {
    if (++seen < 3) return false;
    seen = 0;
    return x > 0;
  };
}

function run(rounds) {
  let total = 0;
  const double = (x) => 2 * x;
  const collect = (x) => {
    total += x;
    if (total >= 999983) total -= 999983;
  };
  let shift = 0;
  for (let round = 0; round < rounds; round++) {
    if (++shift === 100) shift = 0;
    each(map(filter(map(range(0, 30), adder(shift)), everyThird()), double), collect);
  }
  console.log(total);
}

run(2000000);
