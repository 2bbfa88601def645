// The same program as scheduler.lox.
"use strict";

class Message {
  constructor(value) { this.value = value; this.link = null; }
}

class Queue {
  constructor() { this.head = null; this.tail = null; }
  isEmpty() { return this.head === null; }
  push(item) {
    item.link = null;
    if (this.head === null) this.head = item; else this.tail.link = item;
    this.tail = item;
  }
  pop() {
    const item = this.head;
    this.head = item.link;
    return item;
  }
}

class Task {
  constructor(ready, target) {
    this.ready = ready;
    this.target = target;
    this.mailbox = new Queue();
    this.isQueued = false;
    this.state = 0;
    this.link = null;
  }
  send(message) {
    this.mailbox.push(message);
    this.wake();
  }
  wake() {
    if (this.isQueued) return;
    this.isQueued = true;
    this.ready.push(this);
  }
  turn() {
    this.isQueued = false;
    this.handle(this.mailbox.pop());
    if (!this.mailbox.isEmpty()) this.wake();
  }
}

class Source extends Task {
  handle(message) {
    this.state += 7;
    if (this.state >= 1000) this.state -= 1000;
    this.target.send(new Message(this.state));
    message.value -= 1;
    if (message.value > 0) this.send(message);
  }
}

class Relay extends Task {
  handle(message) {
    message.value += 1;
    this.target.send(message);
  }
}

class Pairer extends Task {
  handle(message) {
    if (this.state === 0) {
      this.state = message.value;
    } else {
      this.target.send(new Message(this.state + message.value));
      this.state = 0;
    }
  }
}

class Sink extends Task {
  handle(message) {
    this.state += message.value;
    if (this.state >= 999983) this.state -= 999983;
  }
}

function run(messages) {
  const ready = new Queue();
  const sink = new Sink(ready, null);
  for (let i = 0; i < 2; i++) {
    const pairer = new Pairer(ready, new Relay(ready, sink));
    new Source(ready, new Relay(ready, new Relay(ready, pairer))).send(new Message(messages));
  }
  let turns = 0;
  while (!ready.isEmpty()) {
    ready.pop().turn();
    if (++turns === 999983) turns = 0;
  }
  console.log(sink.state);
  console.log(turns);
}

run(5000000);
