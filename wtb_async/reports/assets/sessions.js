"use strict";
// The view lives in the URL's query, and everything on the screen is drawn from it.
(() => {
  const byId = (id) => document.getElementById(id);
  const rows = JSON.parse(byId("rows").textContent);
  const facts = JSON.parse(byId("facts").textContent);

  const PAGE_ROWS = 25;
  const FIELDS = [
    ...["url", "tool", "category", "group", "html_tokens", "tool_tokens", "ratio", "nets", "tool_ms"],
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
  let purpose = byId("for").value;
  const NET = {
    ...column("net_ratio", "Net ratio", times),
    read: (row) => row[AT.nets][Object.keys(facts.purposes).indexOf(purpose)],
  };
  const RATIOS = [column("ratio", "Ratio", times), NET];
  const mainMeasure = () => (facts.hasNetRatio ? facts.purposes[purpose] : facts.mainMeasure);
  // Scores of another version must not be sorted or filtered among these.
  const score = (row, name) => (row[AT.version] === facts.version ? row[AT[name]] : null);
  const KEPT = {
    get name() { return mainMeasure(); },
    get title() { return MEASURES.find(({ name }) => name === mainMeasure()).title; },
    show: percent,
    read: (row) => score(row, mainMeasure()),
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
  const groupAt = rows.some((row) => row[AT.group]) ? AT.group : AT.category;

  function addOutcome(menu, value, label, test) {
    OUTCOMES[value] = test;
    add(byId(menu), "option", label).value = value;
  }

  // Sets a menu from the address, or to its first state if the address names nothing that it has.
  function follow(view, id) {
    const control = byId(id);
    const first = control.querySelector("[selected]")?.value ?? "";
    if (control.value !== (view.get(id) ?? first)) control.value = view.get(id) ?? first;
    if (control.selectedIndex === -1) control.value = first;
    return control.value;
  }

  const keysOf = (group) => ({ verdict: `${purpose} ${group}`, faults: group });
  const slots = Object.entries(keysOf(byId("group").value)).map(([id, key]) => {
    const templates = [...document.querySelectorAll(`template[data-slot="${id}"]`)];
    const parts = new Map(templates.map((each) => [each.dataset.key, [...each.content.children]]));
    return { id, key, parts: parts.set(key, [...byId(id).children]) };
  });

  function drawChoice(view) {
    purpose = follow(view, "for");
    const keys = keysOf(follow(view, "group"));
    for (const slot of slots.filter(({ id, key }) => key !== keys[id])) {
      slot.key = keys[slot.id];
      byId(slot.id).replaceChildren(...slot.parts.get(slot.key));
    }
  }

  // All text goes in through textContent, so none is ever read as markup.
  function add(parent, tag, text = "", className = "") {
    const element = Object.assign(document.createElement(tag), { textContent: text, className });
    return parent.appendChild(element);
  }

  function addFigure(line, row, { name, read, show = String }) {
    const little = name === mainMeasure() && keptLittle(row);
    add(line, "td", read(row) === null ? "-" : show(read(row)), little ? "little" : "");
  }

  function tableRow(row) {
    const line = document.createElement("tr");
    const first = add(line, "td");
    Object.assign(add(first, "button", row[AT.url], "site"), { value: row[AT.url], name: row[AT.tool] });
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
  function matchingRows([search, tool, category, status, group], sorted, sign) {
    const words = search.toLowerCase().split(/\s+/).filter(Boolean);
    const matching = rows.filter(
      (row) =>
        (!tool || row[AT.tool] === tool) &&
        (!category || row[AT.category] === category) &&
        (!group || row[groupAt] === group) &&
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
    const filters = [...FILTERS, "group"].map((id) => follow(view, id));
    const sort = view.get("sort") ?? "";
    const sorted = COLUMNS.find(({ name }) => name === sort.replace(/^-/, ""));
    const sign = sort.startsWith("-") ? -1 : 1;
    COLUMNS.forEach((each, at) => {
      const direction = sign < 0 ? "descending" : "ascending";
      const cell = table.tHead.rows[0].cells[at];
      cell.ariaSort = each === sorted ? direction : null;
      cell.firstChild.textContent = cell.dataset.title = each.title;
    });
    const inForce = [...FILTERS, "group"].filter((id) => byId(id).value).map((id) => {
      const { ariaLabel, selectedOptions, value } = byId(id);
      return `${ariaLabel ?? "Group"}: ${id === "status" ? selectedOptions[0].text : value}`;
    });
    byId("filters").textContent = inForce.length ? `Filtered by ${inForce.join("; ")}` : "";

    const key = JSON.stringify([filters, sort, purpose]);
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

  const proofs = [...document.querySelectorAll("template[data-url]")];

  function drawMarked(url, tool) {
    const own = proofs.filter(({ dataset }) => dataset.url === url);
    const shown = own.find(({ dataset }) => dataset.tool === tool) ?? (tool ? null : own[0]);
    byId("site-choice").replaceChildren();
    for (const each of own.length > 1 || !shown ? own : []) {
      const button = add(byId("site-choice"), "button", each.dataset.tool, "site");
      Object.assign(button, { value: url, name: each.dataset.tool, ariaPressed: each === shown });
    }
    byId("site-marked").replaceChildren(shown?.content.cloneNode(true) ?? "");
    if (!shown) {
      const more = facts.hasArchive ? "For any other page" : "For any page of a run with --archive";
      const where = "This file has the marked text of each tool's worst pages only.";
      add(byId("site-marked"), "p", `${where} ${more}, run wtb-async show OUT URL --marked.`);
    }
    const first = byId("site-marked").querySelector('[class^="lost-"]');
    if (first) first.parentNode.scrollTop = first.offsetTop - 80;
  }

  function drawSite(url, tool) {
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
    byId("site-facts").textContent = [sessions[0][groupAt], ...about].filter(Boolean).join(" · ");
    byId("site-tools").replaceChildren(...sessions.map((row) => toolCard(row, figures)));
    if (!dialog.open) dialog.showModal();
    drawMarked(url, tool);
  }

  const currentView = () => new URLSearchParams(location.search);

  function draw() {
    const view = currentView();
    drawChoice(view);
    drawTable(view);
    drawSite(view.get("site"), view.get("of"));
  }

  // One search is one step of the history, however many keys it took.
  function change(changes, anchor = "#sessions") {
    const url = new URL(location);
    for (const [name, value] of Object.entries(changes)) {
      // A report of one group needs `group=` to show them all.
      const overrides = name === "group" && byId(name).querySelector("[selected]").value;
      if (value || overrides) url.searchParams.set(name, value);
      else url.searchParams.delete(name);
    }
    url.hash = anchor;
    const typing = "search" in changes;
    history[typing && history.state?.typing ? "replaceState" : "pushState"]({ typing }, "", url);
    draw();
  }

  for (const each of COLUMNS) {
    add(add(table.tHead.rows[0], "th"), "button", each.title).addEventListener("click", () => {
      // Figures start with the largest.
      const [first, second] = each.show ? [`-${each.name}`, each.name] : [each.name, `-${each.name}`];
      change({ sort: currentView().get("sort") === first ? second : first, page: null });
    });
  }
  for (const [name, label] of Object.entries(facts.kinds)) {
    const perfect = name.endsWith("_kept") ? 1 : 0;
    const falls = (row) => Math.abs(perfect - (score(row, name) ?? perfect)) >= facts.slightLoss;
    addOutcome("kinds", `lost:${name}`, label, falls);
  }
  for (const reason of new Set(rows.map((row) => row[AT.reason]).filter(Boolean))) {
    addOutcome("causes", `cause:${reason}`, reason, (row) => row[AT.reason] === reason);
  }
  for (const id of ["for", "group"]) {
    byId(id).addEventListener("input", () => change({ [id]: byId(id).value, page: null }, ""));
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
  document.addEventListener("click", (event) => {
    const { target } = event;
    if (target.matches(".site")) change({ site: target.value, of: target.name }, location.hash);
    if (target.matches(".filter") && !(event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      const wanted = Object.fromEntries(new URLSearchParams(target.search));
      change({ search: null, category: null, page: null, ...wanted });
      byId("sessions").scrollIntoView();
    }
  });
  byId("close").addEventListener("click", () => byId("site").close());
  byId("site").addEventListener("close", () => {
    if (!byId("site").open && currentView().has("site")) change({ site: null, of: null }, location.hash);
  });
  addEventListener("popstate", draw);
  addEventListener("pageshow", draw);
  draw();
})();
