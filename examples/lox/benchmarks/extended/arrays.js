"use strict"; // The same program as arrays.lox.
function countPrimes(limit) {
  const isPrime = new Array(limit).fill(true);
  let count = 0;
  for (let n = 2; n < limit; n = n + 1) {
    if (isPrime[n]) {
      count = count + 1;
      for (let multiple = n * n; multiple < limit; multiple = multiple + n) isPrime[multiple] = false;
    }
  }
  return count;
}

function matrix(size, entry) {
  const rows = [];
  for (let i = 0; i < size; i = i + 1) {
    const row = [];
    for (let j = 0; j < size; j = j + 1) row.push(entry(i, j));
    rows.push(row);
  }
  return rows;
}

function multiply(a, b) {
  function entry(i, j) {
    let sum = 0;
    for (let k = 0; k < b.length; k = k + 1) sum = sum + a[i][k] * b[k][j];
    return sum;
  }
  return matrix(a.length, entry);
}

function sort(items, low, high) {
  if (low >= high) return;
  const pivot = items[Math.floor((low + high) / 2)];
  let i = low;
  let j = high;
  while (i <= j) {
    while (items[i] < pivot) i = i + 1;
    while (items[j] > pivot) j = j - 1;
    if (i <= j) {
      const kept = items[i];
      items[i] = items[j];
      items[j] = kept;
      i = i + 1;
      j = j - 1;
    }
  }
  sort(items, low, j);
  sort(items, i, high);
}

function median(count) {
  const items = [];
  let seed = 42;
  for (let i = 0; i < count; i = i + 1) {
    seed = seed * 16807 - Math.floor(seed * 16807 / 999983) * 999983;
    items.push(seed);
  }
  sort(items, 0, count - 1);
  return items[count / 2];
}

function distance(i, j) { return Math.sqrt(i * i + j * j) / 100; }

let primes = 0;
for (let round = 0; round < 10; round = round + 1) primes = primes + countPrimes(1000000);
console.log(primes);
console.log(Math.floor(multiply(matrix(350, distance), matrix(350, distance))[100][200]));
console.log(median(1000000));
