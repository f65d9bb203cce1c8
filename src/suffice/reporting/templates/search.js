"use strict";
const PAGE = 12;
const [search, differing, count, more] = ["search", "differing", "count", "more"].map((id) =>
  document.getElementById(id),
);
const rows = [...document.querySelectorAll("#rows article")];
const texts = rows.map((row) => row.textContent.toLowerCase().replace(/\s+/g, " "));
let limit = PAGE;

// Rows match the query as a phrase if any does, and otherwise by holding each of its words.
function matching() {
  const phrase = search.value.toLowerCase().replace(/\s+/g, " ").trim();
  const terms = texts.some((text) => text.includes(phrase)) ? [phrase] : phrase.split(" ");
  return rows.filter(
    (row, i) =>
      terms.every((term) => texts[i].includes(term)) &&
      (!differing?.checked || row.classList.contains("differs")),
  );
}

function show(most) {
  limit = most;
  const found = matching();
  const shown = new Set(found.slice(0, limit));
  for (const row of rows) row.hidden = !shown.has(row);
  const [some, all] = [found, rows].map((list) => list.length.toLocaleString("en"));
  count.textContent = `${some} of ${all} rows`;
  more.hidden = found.length <= limit;
}

search.addEventListener("input", () => show(PAGE));
differing?.addEventListener("change", () => show(PAGE));
more.addEventListener("click", () => show(limit + 2 * PAGE));
show(PAGE);
