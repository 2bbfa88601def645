// The same program as allocation.lox.
"use strict";

class Node {
  constructor(key, count, left, right) {
    this.key = key; this.count = count; this.left = left; this.right = right;
  }
}

function insert(node, key) {
  if (node === null) return new Node(key, 1, null, null);
  if (key < node.key) return new Node(node.key, node.count, insert(node.left, key), node.right);
  if (key > node.key) return new Node(node.key, node.count, node.left, insert(node.right, key));
  return new Node(key, node.count + 1, node.left, node.right);
}

function weigh(node, depth) {
  if (node === null) return 0;
  return (node.count * depth + weigh(node.left, depth + 1) + weigh(node.right, depth + 1)) % 999983;
}

function run(insertions) {
  let tree = null;
  let key = 1;
  for (let i = 0; i < insertions; i++) {
    key += 6187;
    if (key >= 10007) key -= 10007;
    tree = insert(tree, key);
  }
  console.log(weigh(tree, 1));
}

run(3000000);
