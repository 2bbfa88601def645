"use strict"; // The same program as splay.lox.
class Node {
  constructor(key, value) {
    this.key = key;
    this.value = value;
    this.left = null;
    this.right = null;
  }
}

class Payload {
  constructor(left, right) {
    this.left = left;
    this.right = right;
  }
}

class Tree {
  constructor() {
    this.root = null;
    this.size = 0;
  }
  splay(key) {
    const top = new Node(0, null);
    let left = top;
    let right = top;
    let at = this.root;
    let going = true;
    while (going) {
      if (key < at.key && at.left !== null) {
        if (key < at.left.key) at = this.rotateRight(at);
        going = at.left !== null;
        if (going) {
          right.left = at;
          right = at;
          at = at.left;
        }
      } else if (key > at.key && at.right !== null) {
        if (key > at.right.key) at = this.rotateLeft(at);
        going = at.right !== null;
        if (going) {
          left.right = at;
          left = at;
          at = at.right;
        }
      } else {
        going = false;
      }
    }
    left.right = at.left;
    right.left = at.right;
    at.left = top.right;
    at.right = top.left;
    this.root = at;
  }
  rotateRight(node) {
    const child = node.left;
    node.left = child.right;
    child.right = node;
    return child;
  }
  rotateLeft(node) {
    const child = node.right;
    node.right = child.left;
    child.left = node;
    return child;
  }
  insert(key, value) {
    const node = new Node(key, value);
    if (this.root !== null) {
      this.splay(key);
      if (this.root.key === key) return;
      if (key > this.root.key) {
        node.left = this.root;
        node.right = this.root.right;
        this.root.right = null;
      } else {
        node.right = this.root;
        node.left = this.root.left;
        this.root.left = null;
      }
    }
    this.root = node;
    this.size = this.size + 1;
  }
  removeNear(key) {
    this.splay(key);
    const right = this.root.right;
    const removed = this.root.key;
    this.root = this.root.left;
    if (this.root === null) {
      this.root = right;
    } else {
      this.splay(removed);
      this.root.right = right;
    }
    this.size = this.size - 1;
  }
}

function payload(depth) {
  if (depth === 0) return new Payload("leaf", depth);
  return new Payload(payload(depth - 1), payload(depth - 1));
}

let seed = 1;
function random() {
  seed = seed * 5 + 17;
  while (seed >= 999983) seed = seed - 999983;
  return seed;
}

function run(size, changes) {
  const tree = new Tree();
  while (tree.size < size) tree.insert(random(), payload(4));
  for (let i = 0; i < changes; i = i + 1) {
    tree.insert(random(), payload(4));
    if (tree.size > size) tree.removeNear(random());
  }
  console.log(tree.size);
  console.log(tree.root.key);
}

run(8000, 300000);
