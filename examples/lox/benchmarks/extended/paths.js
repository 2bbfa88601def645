"use strict"; // The same program as paths.lox.
class Heap {
  constructor() { this.items = []; }
  add(entry) {
    const items = this.items;
    let at = items.length;
    items.push(entry);
    while (at > 0 && items[Math.floor((at - 1) / 2)][0] > entry[0]) {
      const parent = Math.floor((at - 1) / 2);
      items[at] = items[parent];
      at = parent;
    }
    items[at] = entry;
  }
  take() {
    const items = this.items;
    const least = items[0];
    const entry = items.pop();
    let at = 0;
    let sinking = items.length > 0;
    while (sinking) {
      let child = 2 * at + 1;
      if (child + 1 < items.length && items[child + 1][0] < items[child][0]) child = child + 1;
      sinking = child < items.length && items[child][0] < entry[0];
      if (sinking) items[at] = items[child];
      else items[at] = entry;
      at = child;
    }
    return least;
  }
}

function cheapest(costs, size) {
  const best = new Array(size * size).fill(999999);
  const moves = [[0, 1], [1, 0], [0, -1], [-1, 0]];
  const heap = new Heap();
  heap.add([0, 0, 0]);
  while (heap.items.length > 0) {
    const entry = heap.take();
    for (let i = 0; i < moves.length; i = i + 1) {
      const x = entry[1] + moves[i][0];
      const y = entry[2] + moves[i][1];
      if (x >= 0 && x < size && y >= 0 && y < size) {
        const cost = entry[0] + costs[y * size + x];
        if (cost < best[y * size + x]) {
          best[y * size + x] = cost;
          heap.add([cost, x, y]);
        }
      }
    }
  }
  return best[size * size - 1];
}

let seed = 7;
let total = 0;
for (let round = 0; round < 20; round = round + 1) {
  const costs = [];
  for (let cell = 0; cell < 300 * 300; cell = cell + 1) {
    seed = seed * 16807 - Math.floor(seed * 16807 / 999983) * 999983;
    costs.push(1 + Math.floor(seed / 111110));
  }
  total = total + cheapest(costs, 300);
}
console.log(total);
