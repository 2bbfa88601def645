"use strict"; // The same program as combinators.lox.
class Token {
  constructor(kind, value, next) {
    this.kind = kind;
    this.value = value;
    this.next = next;
  }
}

class Success {
  constructor(value, rest) {
    this.value = value;
    this.rest = rest;
  }
}

function token(kind) {
  function parse(input) {
    if (input === null || input.kind !== kind) return null;
    return new Success(input.value, input.next);
  }
  return parse;
}

function pure(value) {
  function parse(input) { return new Success(value, input); }
  return parse;
}

function bind(parser, continuation) {
  function parse(input) {
    const result = parser(input);
    if (result === null) return null;
    return continuation(result.value)(result.rest);
  }
  return parse;
}

function either(one, other) {
  function parse(input) { return one(input) || other(input); }
  return parse;
}

function giving(parser, value) {
  function replace(found) { return pure(value); }
  return bind(parser, replace);
}

function between(opening, parser, closing) {
  function finish(value) { return giving(closing, value); }
  function inside(found) { return bind(parser, finish); }
  return bind(opening, inside);
}

function chain(operand, operator) {
  function rest(left) {
    function withOperator(apply) {
      function withRight(right) { return rest(apply(left, right)); }
      return bind(operand, withRight);
    }
    return either(bind(operator, withOperator), pure(left));
  }
  return bind(operand, rest);
}

function add(a, b) { return a + b; }
function subtract(a, b) { return a - b; }
function multiply(a, b) { return a * b; }

let sum = null;
function expression(input) { return sum(input); }
const atom = either(token("number"), between(token("("), expression, token(")")));
const product = chain(atom, giving(token("*"), multiply));
sum = chain(product, either(giving(token("+"), add), giving(token("-"), subtract)));

function tokens(depth, next) {
  if (depth === 0) return new Token("number", 1, next);
  const closed = new Token(")", null, new Token("*", null, new Token("number", 1, next)));
  const right = new Token("+", null, tokens(depth - 1, new Token("-", null, new Token("number", 0, closed))));
  return new Token("(", null, tokens(depth - 1, right));
}

function run(rounds) {
  const input = tokens(8, null);
  let total = 0;
  for (let round = 0; round < rounds; round = round + 1) total = total + expression(input).value;
  console.log(total);
}

run(3000);
