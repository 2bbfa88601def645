"use strict"; // The same program as constraints.lox.
class Link {
  constructor(item, next) {
    this.item = item;
    this.next = next;
  }
}

class Queue {
  constructor() {
    this.first = null;
    this.last = null;
  }
  add(item) {
    const link = new Link(item, null);
    if (this.first === null) this.first = link;
    else this.last.next = link;
    this.last = link;
  }
  take() {
    const item = this.first.item;
    this.first = this.first.next;
    return item;
  }
  each(action) {
    for (let link = this.first; link !== null; link = link.next) action(link.item);
  }
}

class Variable {
  constructor(value) {
    this.value = value;
    this.constraints = new Queue();
    this.source = null;
    this.mark = 0;
  }
}

class Constraint {
  constructor(one, other) {
    this.one = one;
    this.other = other;
    this.forward = true;
    one.constraints.add(this);
    other.constraints.add(this);
  }
  input() {
    if (this.forward) return this.one;
    return this.other;
  }
  output() {
    if (this.forward) return this.other;
    return this.one;
  }
  flowFrom(variable) {
    this.forward = variable === this.one;
    this.output().source = this;
  }
}

class Equality extends Constraint {
  execute() { this.output().value = this.input().value; }
}

class Offset extends Constraint {
  constructor(one, other, amount) {
    super(one, other);
    this.amount = amount;
  }
  execute() {
    if (this.forward) this.other.value = this.one.value + this.amount.value;
    else this.one.value = this.other.value - this.amount.value;
  }
}

class Scale extends Offset {
  constructor(one, other, amount, factor) {
    super(one, other, amount);
    this.factor = factor;
  }
  execute() {
    if (this.forward) this.other.value = this.one.value * this.factor.value + this.amount.value;
    else this.one.value = (this.other.value - this.amount.value) / this.factor.value;
  }
}

class Planner {
  constructor() {
    this.mark = 0;
  }
  plan(edited) {
    this.mark = this.mark + 1;
    const mark = this.mark;
    const steps = new Queue();
    const pending = new Queue();
    edited.mark = mark;
    edited.source = null;
    pending.add(edited);
    while (pending.first !== null) {
      const variable = pending.take();
      function consider(constraint) {
        if (constraint.one.mark === mark && constraint.other.mark === mark) return;
        constraint.flowFrom(variable);
        constraint.output().mark = mark;
        steps.add(constraint);
        pending.add(constraint.output());
      }
      variable.constraints.each(consider);
    }
    return steps;
  }
  change(variable, value, times) {
    const steps = this.plan(variable);
    function perform(constraint) { constraint.execute(); }
    for (let i = 0; i < times; i = i + 1) {
      variable.value = value + i;
      steps.each(perform);
    }
  }
}

function chain(planner, size) {
  const first = new Variable(0);
  let last = first;
  for (let i = 0; i < size; i = i + 1) {
    const middle = new Variable(0);
    const next = new Variable(0);
    new Equality(last, middle);
    new Offset(middle, next, new Variable(1));
    last = next;
  }
  planner.change(first, 5, 20);
  planner.change(last, last.value, 20);
  return first.value;
}

function projection(planner, size) {
  const source = new Variable(0);
  const factor = new Variable(4);
  const shift = new Variable(100);
  let target = null;
  for (let i = 0; i < size; i = i + 1) {
    target = new Variable(0);
    new Scale(source, target, shift, factor);
  }
  planner.change(source, 7, 10);
  planner.change(target, 111, 10);
  return source.value;
}

let total = 0;
for (let round = 0; round < 5000; round = round + 1) {
  total = total + chain(new Planner(), 100) + projection(new Planner(), 100);
}
console.log(total);
