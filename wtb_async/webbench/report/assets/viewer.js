// Filters, pages and labels for the list of tasks, which is already in the page as text.
"use strict";

const PAGE_SIZE = 25;
const FILTERS = ["search", "outcome", "category", "tool"];
const VERDICTS = ["PASS", "PARTIAL", "FAIL"];
const byId = (id) => document.getElementById(id);
const tasks = [...document.querySelectorAll(".task")];
const searchable = new Map(tasks.map((task) => [task, task.firstChild.textContent.toLowerCase()]));
let page = 0;

// A browser may refuse storage to a local file. Labels then last until the page is closed.
function stored(task, label) {
  const key = `webbench ${location.pathname} ${task.dataset.key}`;
  try {
    return label === undefined ? localStorage.getItem(key) : localStorage.setItem(key, label);
  } catch {
    return null;
  }
}

function hasOutcome({ verdict, label, infrastructure }, outcome) {
  if (outcome === "infrastructure") return infrastructure;
  if (outcome === "unlabelled") return !label;
  if (outcome === "disputed") return label && label !== verdict;
  return !outcome || outcome === verdict;
}

function matching() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const chosen = (name, task) => ["", task.dataset[name]].includes(byId(name).value);
  return tasks.filter(
    (task) =>
      hasOutcome(task.dataset, byId("outcome").value) &&
      chosen("category", task) &&
      chosen("tool", task) &&
      words.every((word) => searchable.get(task).includes(word)),
  );
}

for (const task of tasks) task.dataset.label = stored(task) ?? task.dataset.label;

// Filtered only when a filter changes, so that labelling a task does not make it vanish.
let listed = matching();

function showPage(number) {
  page = number;
  const start = page * PAGE_SIZE;
  const shown = new Set(listed.slice(start, start + PAGE_SIZE));
  for (const task of tasks) task.hidden = !shown.has(task);
  for (const task of shown) {
    if (!task.querySelector(".controls")) addLabelButtons(task);
    showLabel(task);
  }
  byId("list").classList.add("paged");
  byId("shown").textContent = shown.size
    ? `${start + 1} to ${start + shown.size} of ${listed.length.toLocaleString("en")}`
    : "No task matches.";
  byId("previous").disabled = page === 0;
  byId("next").disabled = start + PAGE_SIZE >= listed.length;
}

function showLabel(task) {
  const { label } = task.dataset;
  task.querySelector(".yours").textContent = label && `Label: ${label}`;
  for (const button of task.querySelectorAll(".controls button")) {
    button.setAttribute("aria-pressed", button.textContent === label);
  }
}

function labelled() {
  return tasks.filter((task) => task.dataset.label);
}

function showLabelCount() {
  const count = labelled().length;
  byId("export").textContent = `Export ${count} label${count === 1 ? "" : "s"}`;
  byId("export").disabled = !count;
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function addLabelButtons(task) {
  const row = element("div", { className: "controls" });
  row.append(element("span", { textContent: "Your verdict" }));
  for (const verdict of VERDICTS) {
    const button = row.appendChild(element("button", { textContent: verdict }));
    button.addEventListener("click", () => {
      task.dataset.label = task.dataset.label === verdict ? "" : verdict;
      stored(task, task.dataset.label);
      showLabel(task);
      showLabelCount();
    });
  }
  task.append(row);
}

function exportLabels() {
  const columns = ["id", "verdict", ...("withTrace" in byId("export").dataset ? ["trace"] : [])];
  const cell = (text) => (/[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const rows = labelled().map(({ dataset }) =>
    [dataset.id, dataset.label, dataset.trace].slice(0, columns.length).map(cell),
  );
  const text = [columns, ...rows].map((row) => `${row.join(",")}\r\n`).join("");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: "web-bench-labels.csv" }).click();
}

function openLinkedTask() {
  const task = tasks.find(({ id }) => `#${id}` === location.hash);
  if (!task) return;
  for (const id of FILTERS) byId(id).value = "";
  listed = tasks;
  showPage(Math.floor(tasks.indexOf(task) / PAGE_SIZE));
  task.open = true;
  task.scrollIntoView();
}

function showBlind() {
  byId("list").classList.toggle("blind", byId("blind").checked);
}

for (const id of FILTERS) {
  byId(id).addEventListener("input", () => {
    listed = matching();
    showPage(0);
  });
}
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).addEventListener("click", () => {
    showPage(page + step);
    byId("tasks").scrollIntoView();
  });
}
byId("blind").addEventListener("input", showBlind);
byId("export").addEventListener("click", exportLabels);
addEventListener("hashchange", openLinkedTask);

showLabelCount();
showBlind();
showPage(0);
openLinkedTask();
