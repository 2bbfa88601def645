"use strict"; // The same program as redblack.lox.
class Node {
  constructor(key, value) {
    this.key = key;
    this.value = value;
    this.left = null;
    this.right = null;
    this.red = true;
  }
}

function isRed(node) {
  return node !== null && node.red;
}

function rotateLeft(node) {
  const child = node.right;
  node.right = child.left;
  child.left = node;
  child.red = node.red;
  node.red = true;
  return child;
}

function rotateRight(node) {
  const child = node.left;
  node.left = child.right;
  child.right = node;
  child.red = node.red;
  node.red = true;
  return child;
}

function insert(node, key, value) {
  if (node === null) return new Node(key, value);
  if (key < node.key) node.left = insert(node.left, key, value);
  else if (key > node.key) node.right = insert(node.right, key, value);
  else node.value = value;
  if (isRed(node.right) && !isRed(node.left)) node = rotateLeft(node);
  if (isRed(node.left) && isRed(node.left.left)) node = rotateRight(node);
  if (isRed(node.left) && isRed(node.right)) {
    node.red = true;
    node.left.red = false;
    node.right.red = false;
  }
  return node;
}

class Dictionary {
  constructor() {
    this.root = null;
  }
  put(key, value) {
    this.root = insert(this.root, key, value);
    this.root.red = false;
  }
  find(key) {
    let node = this.root;
    while (node !== null) {
      if (key === node.key) return node.value;
      if (key < node.key) node = node.left;
      else node = node.right;
    }
    return null;
  }
}

function visit(node, action) {
  if (node === null) return;
  visit(node.left, action);
  action(node.key, node.value);
  visit(node.right, action);
}

function advance(key) {
  key = key * 3 + 7;
  while (key >= 100003) key = key - 100003;
  return key;
}

function run(rounds) {
  let found = 0;
  let entries = 0;
  let key = 1;
  function count(k, v) {
    if (k > v) entries = entries + 1;
  }
  for (let round = 0; round < rounds; round = round + 1) {
    const dictionary = new Dictionary();
    for (let i = 0; i < 20000; i = i + 1) {
      key = advance(key);
      dictionary.put(key, i);
    }
    for (let j = 0; j < 40000; j = j + 1) {
      key = advance(key);
      if (dictionary.find(key + j) !== null) found = found + 1;
    }
    visit(dictionary.root, count);
  }
  console.log(found);
  console.log(entries);
}

run(50);
