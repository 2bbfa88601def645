"use strict"; // The same program as json.lox.
class Link {
  constructor(item) {
    this.item = item;
    this.next = null;
  }
}

class Chain {
  constructor() {
    this.head = new Link(null);
    this.tail = this.head;
  }
  add(item) {
    this.tail.next = new Link(item);
    this.tail = this.tail.next;
    return this;
  }
}

class Atom {
  constructor(text) { this.text = text; }
  weight() { return 1; }
  write() { return this.text; }
}

class Text extends Atom {
  write() { return "'" + this.text + "'"; }
}

class Amount {
  constructor(value, text) {
    this.value = value;
    this.text = text;
  }
  weight() { return this.value; }
  write() { return this.text; }
}

class Pair {
  constructor(key, value) {
    this.key = key;
    this.value = value;
  }
  weight() { return this.value.weight(); }
  write() { return this.key.write() + ":" + this.value.write(); }
}

class Group {
  constructor(opening, closing) {
    this.opening = opening;
    this.closing = closing;
    this.members = new Chain();
  }
  weight() {
    let sum = 0;
    for (let link = this.members.head.next; link !== null; link = link.next) sum = sum + link.item.weight();
    return sum;
  }
  write() {
    let text = this.opening;
    for (let link = this.members.head.next; link !== null; link = link.next) {
      text = text + link.item.write();
      if (link.next !== null) text = text + ",";
    }
    return text + this.closing;
  }
}

function digit(c) {
  if (c === "0") return 0;
  if (c === "1") return 1;
  if (c === "2") return 2;
  if (c === "3") return 3;
  if (c === "4") return 4;
  if (c === "5") return 5;
  if (c === "6") return 6;
  if (c === "7") return 7;
  if (c === "8") return 8;
  if (c === "9") return 9;
  return null;
}

class Parser {
  constructor(characters) { this.at = characters.head.next; }
  peek() { return this.at.item; }
  take() {
    const c = this.at.item;
    this.at = this.at.next;
    return c;
  }
  accept(c) {
    while (this.peek() === " ") this.take();
    if (this.peek() !== c) return false;
    this.take();
    return true;
  }
  parse() {
    if (this.accept("[")) return this.group(new Group("[", "]"), false);
    if (this.accept("{")) return this.group(new Group("{", "}"), true);
    let text = "";
    if (this.accept("'")) {
      while (this.peek() !== "'") text = text + this.take();
      this.take();
      return new Text(text);
    }
    if (digit(this.peek()) === null) {
      for (let i = 0; i < 4; i = i + 1) text = text + this.take();
      return new Atom(text);
    }
    let value = 0;
    while (digit(this.peek()) !== null) {
      value = value * 10 + digit(this.peek());
      text = text + this.take();
    }
    return new Amount(value, text);
  }
  group(result, hasKeys) {
    while (!this.accept(result.closing)) {
      let member = this.parse();
      if (hasKeys && this.accept(":")) member = new Pair(member, this.parse());
      result.members.add(member);
      this.accept(",");
    }
    return result;
  }
}

function quoted(out, code, size) {
  out.add("'");
  for (let i = 0; i < size; i = i + 1) out.add(String.fromCharCode(97 + code + i));
  return out.add("'");
}

function document(out, depth, code) {
  out.add("{");
  quoted(out, code, 4).add(":").add(" ").add(String.fromCharCode(49 + depth)).add(String.fromCharCode(48 + code)).add(",").add(" ");
  quoted(out, code + 1, 7).add(":").add("t").add("r").add("u").add("e").add(",");
  quoted(out, depth, 2).add(":");
  quoted(out, code, 3 + 3 * depth).add(",");
  quoted(out, 9, 5).add(":").add("[");
  for (let i = 0; i < depth; i = i + 1) document(out, depth - 1, i).add(",");
  return out.add("n").add("u").add("l").add("l").add("]").add("}");
}

function run(rounds) {
  const characters = document(new Chain(), 5, 0).add(" ");
  const expected = new Parser(characters).parse().write();
  let same = 0;
  let weight = 0;
  for (let round = 0; round < rounds; round = round + 1) {
    const tree = new Parser(characters).parse();
    weight = tree.weight();
    if (tree.write() === expected) same = same + 1;
  }
  console.log(weight);
  console.log(same);
}

run(900);
