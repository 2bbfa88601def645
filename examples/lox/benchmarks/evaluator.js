"use strict"; // The same program as evaluator.lox.
class Binding {
  constructor(name, value, outer) {
    this.name = name;
    this.value = value;
    this.outer = outer;
  }
  find(name) {
    let binding = this;
    while (binding.name !== name) binding = binding.outer;
    return binding;
  }
}

class Literal {
  constructor(value) { this.value = value; }
  run(scope) { return this.value; }
}

class Name {
  constructor(name) { this.name = name; }
  run(scope) { return scope.find(this.name).value; }
}

class Binary {
  constructor(left, right) {
    this.left = left;
    this.right = right;
  }
}

class Add extends Binary {
  run(scope) { return this.left.run(scope) + this.right.run(scope); }
}

class Subtract extends Binary {
  run(scope) { return this.left.run(scope) - this.right.run(scope); }
}

class Less extends Binary {
  run(scope) { return this.left.run(scope) < this.right.run(scope); }
}

class Sequence extends Binary {
  run(scope) {
    this.left.run(scope);
    return this.right.run(scope);
  }
}

class Loop extends Binary {
  run(scope) {
    while (this.left.run(scope)) this.right.run(scope);
    return null;
  }
}

class Assign extends Binary {
  run(scope) {
    const value = this.right.run(scope);
    scope.find(this.left).value = value;
    return value;
  }
}

class Declare extends Binary {
  run(scope) { return this.right.run(new Binding(this.left, 0, scope)); }
}

class Procedure {
  constructor(lambda, scope) {
    this.lambda = lambda;
    this.scope = scope;
  }
  apply(argument) { return this.lambda.right.run(new Binding(this.lambda.left, argument, this.scope)); }
}

class Lambda extends Binary {
  run(scope) { return new Procedure(this, scope); }
}

class Call extends Binary {
  run(scope) { return this.left.run(scope).apply(this.right.run(scope)); }
}

class Choice extends Binary {
  constructor(test, left, right) {
    super(left, right);
    this.test = test;
  }
  run(scope) {
    if (this.test.run(scope)) return this.left.run(scope);
    return this.right.run(scope);
  }
}

function recur(by) { return new Call(new Name("fib"), new Subtract(new Name("n"), new Literal(by))); }
function increase(name, amount) { return new Assign(name, new Add(new Name(name), amount)); }

const fib = new Lambda("n", new Choice(new Less(new Name("n"), new Literal(2)), new Name("n"), new Add(recur(1), recur(2))));
const spin = new Loop(new Less(new Name("j"), new Literal(10000)), increase("j", new Literal(1)));
const body = new Sequence(increase("sum", new Call(new Name("fib"), new Literal(19))), new Declare("j", spin));
const rounds = new Loop(new Less(new Name("i"), new Literal(230)), new Sequence(body, increase("i", new Literal(1))));
const main = new Sequence(new Assign("fib", fib), new Sequence(rounds, new Name("sum")));
console.log(new Declare("fib", new Declare("sum", new Declare("i", main))).run(null));
