"use strict";

// Mark each table or drawing that is wider than its box, so that the page can say that it scrolls.
const boxes = new ResizeObserver((entries) => {
  for (const { target } of entries)
    target.classList.toggle("scrolls", target.scrollWidth > target.clientWidth + 1);
});
document.querySelectorAll(".figures, .flow").forEach((box) => boxes.observe(box));

const PAGE = 12;
const [search, differing, count, more] = ["search", "differing", "count", "more"].map((id) =>
  document.getElementById(id),
);
const plain = (text) => text.toLowerCase().replace(/\s*=\s*/g, " = ").replace(/\s+/g, " ").trim();
const rows = [...document.querySelectorAll("#rows article")].map((element) => ({
  element,
  text: plain(element.textContent),
  reveals: [...element.querySelectorAll("li > span")].map((reveal) => plain(reveal.textContent)),
}));
let limit = PAGE;

// A part such as "tenure = 5" must equal a whole reveal, so it does not find a tenure of 52. Other
// text matches as a phrase if any row has it, and otherwise word by word.
function testOf(part) {
  const reveal = part.replace(/ ?→.*/, "");
  if (reveal.includes(" = ")) return (row) => row.reveals.includes(reveal);
  const terms = rows.some((row) => row.text.includes(part)) ? [part] : part.split(" ");
  return (row) => terms.every((term) => row.text.includes(term));
}

function matching() {
  const whole = plain(search.value);
  const isOne = rows.some((row) => row.reveals.includes(whole));
  const tests = (isOne ? [whole] : whole.split(";").map(plain)).map(testOf);
  return rows.filter(
    (row) =>
      tests.every((test) => test(row)) &&
      (!differing?.checked || row.element.classList.contains("differs")),
  );
}

function show(most) {
  limit = most;
  const found = matching();
  const shown = new Set(found.slice(0, limit));
  for (const row of rows) row.element.hidden = !shown.has(row);
  const [some, all] = [found, rows].map((list) => list.length.toLocaleString("en"));
  count.textContent = `${some} of ${all} rows`;
  more.hidden = found.length <= limit;
}

if (search) {
  search.addEventListener("input", () => show(PAGE));
  differing?.addEventListener("change", () => show(PAGE));
  more.addEventListener("click", () => show(limit + 2 * PAGE));
  show(PAGE);
}
