"use strict"; // The same program as ledger.lox.
class Refusal {
  constructor(shortfall) { this.shortfall = shortfall; }
}

class Account {
  constructor() {
    this.balance = 500;
    this.locks = 0;
  }
  withdraw(amount) {
    if (amount > this.balance) throw new Refusal(amount - this.balance);
    this.balance = this.balance - amount;
  }
}

function locked(account, action) {
  account.locks = account.locks + 1;
  try {
    action();
  } finally {
    account.locks = account.locks - 1;
  }
}

function transfer(from, to, amount) {
  function move() {
    from.withdraw(amount);
    to.balance = to.balance + amount;
  }
  locked(from, move);
}

let seed = 3;
function random(limit) {
  seed = seed * 16807 - Math.floor(seed * 16807 / 2147483647) * 2147483647;
  return Math.floor(seed / 2147483647 * limit);
}

function run(transfers) {
  const accounts = [];
  for (let i = 0; i < 1000; i = i + 1) accounts.push(new Account());
  let refused = 0;
  let worst = 0;
  for (let n = 0; n < transfers; n = n + 1) {
    try {
      transfer(accounts[random(1000)], accounts[random(1000)], random(60));
    } catch (refusal) {
      refused = refused + 1;
      if (refusal.shortfall > worst) worst = refusal.shortfall;
    }
  }
  console.log(refused);
  console.log(worst);
}

run(3000000);
