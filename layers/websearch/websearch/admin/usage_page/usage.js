// Sorts and filters the tenants. Only the first rows are laid out, so that 10,000 stay quick.

const FIRST = 100;
const [table, find, all, count, order] = ["tenants", "find", "all", "count", "order"].map((id) =>
  document.getElementById(id),
);
const headings = [...table.tHead.rows[0].cells];
const tenants = [...table.tBodies[0].rows].map((row) => ({
  row,
  text: row.cells[0].textContent.toLowerCase(),
  values: [...row.cells].map((cell, column) =>
    column ? Number(cell.dataset.n) : cell.firstChild.textContent,
  ),
}));
const byName = new Intl.Collator("en", { numeric: true }).compare;

function show(most = FIRST) {
  const wanted = find.value.trim();
  const lowerCase = wanted.toLowerCase();
  const found = tenants.filter((tenant) => tenant.text.includes(lowerCase));
  const shown = found.slice(0, most);
  const body = document.createElement("tbody");
  for (const tenant of shown) body.append(tenant.row);
  table.tBodies[0].replaceWith(body);

  all.hidden = shown.length === found.length;
  const number = `${found.length.toLocaleString("en")} tenant${found.length === 1 ? "" : "s"}`;
  const part = all.hidden ? number : `The first ${shown.length} of ${number}`;
  count.textContent = wanted ? `${part} matching “${wanted}”.` : `${part}.`;
}

function sortBy(heading, column) {
  // Names start from A, and figures from the largest. A second click turns the order round.
  const ascending = heading.ariaSort ? heading.ariaSort === "descending" : column === 0;
  const compare = column ? (a, b) => a - b : byName;
  tenants.sort((a, b) => compare(a.values[column], b.values[column]) * (ascending ? 1 : -1));
  for (const other of headings) other.ariaSort = null;
  heading.ariaSort = ascending ? "ascending" : "descending";
  order.textContent = `Sorted by ${heading.textContent.toLowerCase()}, ${heading.ariaSort}.`;
  show();
}

headings.forEach((heading, column) =>
  heading.addEventListener("click", () => sortBy(heading, column)),
);
find.addEventListener("input", () => show());
all.addEventListener("click", () => show(Infinity));
// On paper nothing can be opened, and the charts' colours may be grey.
addEventListener("beforeprint", () => {
  document.querySelector("details")?.setAttribute("open", "");
  show(Infinity);
});

show();
find.hidden = false;
table.classList.remove("loading");
