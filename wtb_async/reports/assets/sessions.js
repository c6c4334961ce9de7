"use strict";
// The view lives in the URL's query, and everything on the screen is drawn from it.
(() => {
  const byId = (id) => document.getElementById(id);
  const rows = JSON.parse(byId("rows").textContent);
  const facts = JSON.parse(byId("facts").textContent);

  const PAGE_ROWS = 25;
  const FIELDS = [
    ...["url", "tool", "category", "html_tokens", "tool_tokens", "ratio", "net_ratio", "tool_ms"],
    ...["reason", "note", "version", "lost", ...facts.measures.map(([name]) => name)],
  ];
  const AT = Object.fromEntries(FIELDS.map((name, at) => [name, at]));
  const FILTERS = ["search", "tool", "category", "status"];

  const TENTHS = { minimumFractionDigits: 1, maximumFractionDigits: 1 };
  const times = (ratio) => `${ratio.toLocaleString("en", TENTHS)}x`;
  const whole = (count) => count.toLocaleString("en");
  const milliseconds = (time) => `${whole(time)} ms`;

  function percent(share) {
    const rounded = Math.round(share * 100);
    if (rounded === 100 && share < 1) return ">99%";
    return rounded === 0 && share > 0 ? "<1%" : `${rounded}%`;
  }

  const column = (name, title, show) => ({ name, title, show, read: (row) => row[AT[name]] });
  const MEASURES = facts.measures.map(([name, label]) => column(name, label, percent));
  const TOKENS = column("tool_tokens", "Tool tokens", whole);
  const RATIOS = [column("ratio", "Ratio", times), column("net_ratio", "Net ratio", times)];
  // Scores of another version must not be sorted or filtered among these.
  const KEPT = {
    ...MEASURES.find(({ name }) => name === facts.mainMeasure),
    read: (row) => (row[AT.version] === facts.version ? row[AT[facts.mainMeasure]] : null),
  };
  const COLUMNS = [
    column("url", "URL"),
    column("tool", "Tool"),
    column("category", "Category"),
    column("html_tokens", "HTML tokens", whole),
    TOKENS,
    ...(facts.hasNetRatio ? RATIOS : [column("tool_ms", "Time", milliseconds), RATIOS[0]]),
    KEPT,
  ];
  const keptLittle = (row) => (KEPT.read(row) ?? 1) < facts.littleKept;
  const OUTCOMES = {
    "": () => true,
    success: (row) => row[AT.reason] === null,
    failure: (row) => row[AT.reason] !== null,
    little: keptLittle,
  };

  // All text goes in through textContent, so none is ever read as markup.
  function add(parent, tag, text = "", className = "") {
    const element = Object.assign(document.createElement(tag), { textContent: text, className });
    return parent.appendChild(element);
  }

  function addFigure(line, row, { name, read, show = String }) {
    const little = name === facts.mainMeasure && keptLittle(row);
    add(line, "td", read(row) === null ? "-" : show(read(row)), little ? "little" : "");
  }

  function tableRow(row) {
    const line = document.createElement("tr");
    const first = add(line, "td");
    add(first, "button", row[AT.url], "site");
    if (row[AT.reason]) add(first, "small", row[AT.reason], "failure");
    if (row[AT.note]) add(first, "small", row[AT.note]);
    for (const each of COLUMNS.slice(1)) addFigure(line, row, each);
    return line;
  }

  function searchText(row) {
    row.text ??= row.filter((cell) => typeof cell === "string").join(" ").toLowerCase();
    return row.text;
  }

  // An empty cell is last in either direction.
  function matchingRows([search, tool, category, status], sorted, sign) {
    const words = search.toLowerCase().split(/\s+/).filter(Boolean);
    const matching = rows.filter(
      (row) =>
        (!tool || row[AT.tool] === tool) &&
        (!category || row[AT.category] === category) &&
        OUTCOMES[status](row) &&
        words.every((word) => searchText(row).includes(word)),
    );
    if (!sorted) return matching;
    return matching.sort((first, second) => {
      const [a, b] = [sorted.read(first), sorted.read(second)];
      return a === null || b === null ? (a === null) - (b === null) : sign * ((a > b) - (a < b));
    });
  }

  const table = byId("listing").firstElementChild;
  let listed = { key: null, rows: [], page: 0 };

  function drawTable(view) {
    const filters = FILTERS.map((id) => {
      const control = byId(id);
      if (control.value !== (view.get(id) ?? "")) control.value = view.get(id) ?? "";
      if (control.selectedIndex === -1) control.value = "";
      return control.value;
    });
    const sort = view.get("sort") ?? "";
    const sorted = COLUMNS.find(({ name }) => name === sort.replace(/^-/, ""));
    const sign = sort.startsWith("-") ? -1 : 1;
    COLUMNS.forEach((each, at) => {
      const direction = sign < 0 ? "descending" : "ascending";
      table.tHead.rows[0].cells[at].ariaSort = each === sorted ? direction : null;
    });

    const key = JSON.stringify([filters, sort]);
    // A shorter page must not pull the document up from under the reader.
    byId("listing").style.minHeight = key === listed.key ? `${byId("listing").offsetHeight}px` : "";
    if (key !== listed.key) listed = { key, rows: matchingRows(filters, sorted, sign), page: 0 };
    const total = listed.rows.length;
    const lastPage = Math.max(1, Math.ceil(total / PAGE_ROWS));
    const page = Math.min(lastPage, Math.max(1, parseInt(view.get("page"), 10) || 1));
    if (page === listed.page) return;
    listed.page = page;
    const first = (page - 1) * PAGE_ROWS;
    const shown = listed.rows.slice(first, first + PAGE_ROWS);
    table.tBodies[0].replaceChildren(...shown.map(tableRow));
    byId("shown").textContent = total
      ? `${whole(first + 1)} to ${whole(first + shown.length)} of ${whole(total)}`
      : "No session matches.";
    // A button that is really disabled would lose the focus.
    byId("previous").ariaDisabled = page === 1;
    byId("next").ariaDisabled = page === lastPage;
  }

  function addLosses(card, row) {
    const lost = row[AT.lost];
    if (lost === null) {
      add(card, "p", "Its losses are not in this file. wtb-async show OUT URL --lost prints them.");
    } else if (lost.length) {
      add(card, "h4", "Some of what it lost");
      for (const [kind, text] of lost) {
        add(card, "small", kind);
        add(card, "blockquote", text, kind === "code" ? "code" : "").dir = "auto";
      }
    }
  }

  function toolCard(row, figures) {
    const card = document.createElement("article");
    add(card, "h3", row[AT.tool]);
    if (row[AT.reason]) {
      add(card, "p", row[AT.reason], "failure");
      add(card, "p", row[AT.note]);
      return card;
    }
    const body = add(add(card, "table"), "tbody");
    for (const figure of figures) {
      const line = add(body, "tr");
      add(line, "th", figure.title).scope = "row";
      addFigure(line, row, figure);
    }
    if (row[AT.version] !== facts.version) {
      add(card, "p", `Scored by version ${row[AT.version]} of the measures, so not comparable.`);
    }
    addLosses(card, row);
    return card;
  }

  function drawSite(url) {
    const dialog = byId("site");
    const all = url === null ? [] : [...facts.worstRows, ...rows].filter((r) => r[AT.url] === url);
    const sessions = facts.tools.flatMap((tool) => all.filter((r) => r[AT.tool] === tool).slice(0, 1));
    if (!sessions.length) return dialog.close();
    const figures = [RATIOS[1], RATIOS[0], TOKENS, column("tool_ms", "Time", milliseconds)]
      .concat(MEASURES)
      .filter(({ read }) => sessions.some((row) => read(row) !== null));
    const success = sessions.find(OUTCOMES.success);
    const about = success ? [success[AT.note], `${whole(success[AT.html_tokens])} tokens of HTML`] : [];
    byId("site-url").textContent = url;
    byId("site-facts").textContent = [sessions[0][AT.category], ...about].filter(Boolean).join(" · ");
    byId("site-tools").replaceChildren(...sessions.map((row) => toolCard(row, figures)));
    if (!dialog.open) dialog.showModal();
  }

  const currentView = () => new URLSearchParams(location.search);

  function draw() {
    drawTable(currentView());
    drawSite(currentView().get("site"));
  }

  // One search is one step of the history, however many keys it took.
  function change(changes, anchor = "#sessions") {
    const url = new URL(location);
    for (const [name, value] of Object.entries(changes)) {
      if (value) url.searchParams.set(name, value);
      else url.searchParams.delete(name);
    }
    url.hash = anchor;
    const typing = "search" in changes;
    history[typing && history.state?.typing ? "replaceState" : "pushState"]({ typing }, "", url);
    draw();
  }

  for (const { name, title, show } of COLUMNS) {
    // Figures start with the largest.
    const [first, second] = show ? [`-${name}`, name] : [name, `-${name}`];
    add(add(table.tHead.rows[0], "th"), "button", title).addEventListener("click", () =>
      change({ sort: currentView().get("sort") === first ? second : first, page: null }),
    );
  }
  for (const name of facts.tools) add(byId("tool"), "option", name);
  for (const name of new Set(rows.map((row) => row[AT.category]))) add(byId("category"), "option", name);
  for (const id of FILTERS) {
    byId(id).addEventListener("input", () => change({ [id]: byId(id).value, page: null }));
  }
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    byId(id).addEventListener("click", () => {
      if (byId(id).ariaDisabled !== "true") change({ page: listed.page + step });
    });
  }
  document.addEventListener("click", ({ target }) => {
    if (target.matches(".site")) change({ site: target.textContent }, location.hash);
  });
  byId("close").addEventListener("click", () => byId("site").close());
  byId("site").addEventListener("close", () => {
    if (!byId("site").open && currentView().has("site")) change({ site: null }, location.hash);
  });
  addEventListener("popstate", draw);
  addEventListener("pageshow", draw);
  draw();
})();
