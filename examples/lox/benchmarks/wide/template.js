"use strict"; // The same program as template.lox.
class Job {
  constructor(work, next) {
    this.work = work;
    this.next = next;
  }
}
let jobs = null;
// From here.
class Record_N {
  constructor(id, amount) {
    this.id = id;
    this.amount = amount;
    this.state = "new";
  }
  price(rate) {
    if (this.amount > 50) return this.amount * rate - this.id;
    return this.amount * rate + this.id;
  }
  advance() {
    if (this.state === "new") this.state = "open";
    else if (this.state === "open") this.state = "closed";
    return this;
  }
}

function clamp_N(value, low, high) {
  if (value < low) return low;
  if (value > high) return high;
  return value;
}

function work_N(input) {
  let sum = 0;
  for (let i = 0; i < 4; i = i + 1) {
    const record = new Record_N(i, input + 7 * i).advance();
    if (i > 1) record.advance();
    if (record.state === "open") sum = sum + record.price(2);
    else sum = sum - clamp_N(record.price(1), 10, 90);
  }
  return clamp_N(sum, 0, 99);
}
jobs = new Job(work_N, jobs);
// To here.
let total = 0;
let input = 0;
for (let round = 0; round < 4000; round = round + 1) {
  input = input + 1;
  if (input === 80) input = 0;
  for (let job = jobs; job !== null; job = job.next) total = total + job.work(input);
  while (total >= 999983) total = total - 999983;
}
console.log(total);
