"use strict"; // The same program as strings.lox.
function numeral(n) {
  let text = "";
  for (let unit = 1000; unit >= 1; unit = unit / 10) {
    let count = 0;
    while (n >= unit) {
      n = n - unit;
      count = count + 1;
    }
    if (count > 0 || text !== "" || unit === 1) text = text + String.fromCharCode(48 + count);
  }
  return text;
}

function padded(text, width) {
  for (let i = 0; i < width; i = i + 1) text = text + ".";
  return text;
}

function row(index, width) {
  return "<tr><td>" + numeral(index) + "</td><td>" + padded("item", width) + "</td></tr>";
}

function report(rows) {
  let text = "<table>";
  let width = 0;
  for (let i = 0; i < rows; i = i + 1) {
    text = text + row(i, width);
    width = width + 1;
    if (width > 20) width = 0;
  }
  return text + "</table>";
}

function run(rounds) {
  const expected = report(5000);
  let same = 0;
  for (let round = 0; round < rounds; round = round + 1) {
    if (report(5000) === expected) same = same + 1;
  }
  console.log(same);
  console.log(row(42, 3));
}

run(300);
