"use strict";
(() => {
  const rows = JSON.parse(byId("rows").textContent);
  const PAGE_ROWS = 25;
  const FIELD = {
    url: 0, tool: 1, category: 2, html: 3, output: 4, ratio: 5, reason: 6, note: 7, scores: 8,
  };
  FIELD.kept = FIELD.scores + measures.findIndex(({ isContent }) => isContent);
  const COLUMNS = [
    { title: "URL", field: FIELD.url },
    { title: "Tool", field: FIELD.tool },
    { title: "Category", field: FIELD.category },
    { title: "HTML tokens", field: FIELD.html, show: whole },
    { title: "Tool tokens", field: FIELD.output, show: whole },
    { title: "Ratio", field: FIELD.ratio, show: times },
    ...measures.map(({ label }, at) => ({ title: label, field: FIELD.scores + at, show: percent })),
  ];
  const keptLittle = (row) => row[FIELD.kept] !== null && row[FIELD.kept] < littleKept;
  const OUTCOMES = {
    "": () => true,
    success: (row) => row[FIELD.reason] === null,
    failure: (row) => row[FIELD.reason] !== null,
    little: keptLittle,
  };
  const table = byId("sessions").querySelector("table");
  let matching = rows;
  let first = 0;

  // All text goes in through textContent, so none is ever read as markup.
  function add(parent, tag, text, className = "") {
    const element = Object.assign(document.createElement(tag), { textContent: text, className });
    return parent.appendChild(element);
  }

  function tableRow(row) {
    const line = document.createElement("tr");
    for (const { field, show = String } of COLUMNS) {
      const little = field === FIELD.kept && keptLittle(row);
      add(line, "td", row[field] === null ? "-" : show(row[field]), little ? "little" : "");
    }
    if (row[FIELD.reason]) add(line.firstChild, "small", row[FIELD.reason], "failure");
    if (row[FIELD.note]) add(line.firstChild, "small", row[FIELD.note]);
    return line;
  }

  function showFrom(start) {
    first = start;
    const page = matching.slice(first, first + PAGE_ROWS);
    table.tBodies[0].replaceChildren(...page.map(tableRow));
    byId("shown").textContent = page.length
      ? `${whole(first + 1)} to ${whole(first + page.length)} of ${whole(matching.length)}`
      : "No session matches.";
    byId("previous").disabled = first === 0;
    byId("next").disabled = first + PAGE_ROWS >= matching.length;
  }

  function searchText(row) {
    row.text ??= row.filter((cell) => typeof cell === "string").join(" ").toLowerCase();
    return row.text;
  }

  function filter() {
    const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const [tool, category] = [byId("tool").value, byId("category").value];
    const hasOutcome = OUTCOMES[byId("status").value];
    matching = rows.filter(
      (row) =>
        (!tool || row[FIELD.tool] === tool) &&
        (!category || row[FIELD.category] === category) &&
        hasOutcome(row) &&
        words.every((word) => searchText(row).includes(word)),
    );
    showFrom(0);
  }

  // Figures start with the largest, and an empty cell is last in either direction.
  function sortBy({ field, show }, header) {
    const descending = header.ariaSort ? header.ariaSort === "ascending" : Boolean(show);
    for (const other of header.parentElement.children) other.ariaSort = null;
    header.ariaSort = descending ? "descending" : "ascending";
    const sign = descending ? -1 : 1;
    rows.sort(({ [field]: a }, { [field]: b }) =>
      a === null || b === null ? (a === null) - (b === null) : sign * ((a > b) - (a < b)),
    );
    filter();
  }

  for (const column of COLUMNS) {
    const header = add(table.tHead.rows[0], "th", "");
    add(header, "button", column.title).addEventListener("click", () => sortBy(column, header));
  }
  for (const id of ["tool", "category"]) {
    for (const name of new Set(rows.map((row) => row[FIELD[id]]))) add(byId(id), "option", name);
  }
  for (const id of ["search", "tool", "category", "status"]) {
    byId(id).addEventListener("input", filter);
  }
  byId("previous").addEventListener("click", () => showFrom(first - PAGE_ROWS));
  byId("next").addEventListener("click", () => showFrom(first + PAGE_ROWS));
  filter();
})();
