// Filters and pages for the list of tasks, which is already in the page. The address is their state.
"use strict";

const PAGE_SIZE = 25;
const FILTERS = ["search", "outcome", "category", "tool"];
const tasks = [...document.querySelectorAll(".task")];
const outcomes = [...byId("outcome").options];
let listed = [];
let listedFor = null;
let page = 1;

function hasOutcome(task, outcome) {
  const { verdict, failure } = task.dataset;
  const label = labelOf(task).verdict;
  if (outcome === "unlabelled") return !label;
  if (outcome === "labelled") return label;
  if (outcome === "disputed") return label && "judged" in task.dataset && label !== verdict;
  return ["", verdict, failure].includes(outcome);
}

function matching(blind) {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const chosen = (name, task) => ["", task.dataset[name]].includes(byId(name).value);
  const parts = blind ? ".name, .words" : ".name, .words, summary .judged";
  const text = (task) => [...task.querySelectorAll(parts)].map((part) => part.textContent);
  return tasks.filter(
    (task) =>
      hasOutcome(task, byId("outcome").value) &&
      chosen("category", task) &&
      chosen("tool", task) &&
      words.every((word) => !word || text(task).join(" ").toLowerCase().includes(word)),
  );
}

function addressOf(number, hash) {
  const url = Object.assign(address(), { hash });
  const state = [...FILTERS.map((id) => [id, byId(id).value]), ["page", number > 1 && number]];
  for (const [name, value] of state) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  return url;
}

function show() {
  const asked = address().searchParams;
  const blind = byId("blind").checked;
  const offered = outcomes.filter((option) => !(blind && option.matches(".judged")));
  if (offered.length !== byId("outcome").length) byId("outcome").replaceChildren(...offered);
  for (const id of FILTERS) {
    byId(id).value = asked.get(id) ?? "";
    if (byId(id).selectedIndex < 0) byId(id).value = "";
  }
  // Filtered only when a filter changes, so that labelling a task does not make it vanish.
  const filters = JSON.stringify([blind, ...FILTERS.map((id) => byId(id).value)]);
  if (filters !== listedFor) [listed, listedFor] = [matching(blind), filters];
  const linked = tasks.find(({ id }) => `#${id}` === location.hash);
  const place = listed.indexOf(linked);
  const last = Math.max(1, Math.ceil(listed.length / PAGE_SIZE));
  page = Math.max(1, Math.min(last, parseInt(asked.get("page")) || 1));
  if (place >= 0) page = Math.floor(place / PAGE_SIZE) + 1;
  const start = (page - 1) * PAGE_SIZE;
  const shown = new Set(listed.slice(start, start + PAGE_SIZE));
  const inForce = FILTERS.filter((id) => byId(id).value).map((id) => {
    return byId(id).selectedOptions?.[0].text ?? `“${byId(id).value}”`;
  });
  const range = `${start + 1} to ${start + shown.size} of ${listed.length.toLocaleString("en")}`;
  const extra = linked && place < 0 ? ", and the task that the address names" : "";
  byId("shown").textContent = (shown.size ? range : "No task matches") + extra;
  byId("filters").textContent = inForce.length ? `Only ${inForce.join(", ")}` : "";
  byId("previous").disabled = page === 1;
  byId("next").disabled = page === last;
  if (linked) shown.add(linked);
  for (const task of tasks) task.hidden = !shown.has(task);
  shown.forEach(addLabelButtons);
  showLabels();
  byId("list").classList.add("paged");
  history.replaceState(history.state, "", addressOf(page, location.hash));
  if (linked && !linked.open) {
    linked.open = true;
    linked.scrollIntoView();
  }
}

// All the letters of one search make one step of the history.
function go(number, cause) {
  const isTyping = cause === "search" && history.state === cause;
  history[isTyping ? "replaceState" : "pushState"](cause, "", addressOf(number, "tasks"));
  show();
}

for (const id of FILTERS) byId(id).addEventListener("input", () => go(1, id));
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).addEventListener("click", () => {
    go(page + step, id);
    byId("tasks").scrollIntoView();
  });
}
for (const task of tasks) {
  task.firstChild.addEventListener("click", () => {
    history.replaceState(null, "", addressOf(page, task.open ? "tasks" : task.id));
  });
}
addEventListener("viewchange", show);
restore();
