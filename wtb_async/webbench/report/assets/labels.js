// People's labels, and hiding the judge's verdicts. The report and each trace's own page run this.
"use strict";

const VERDICTS = ["PASS", "PARTIAL", "FAIL"];
const byId = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const address = () => new URL(location.href);
// Each stands for one trace, also one whose task has since run again.
const attempts = [...document.querySelectorAll("[data-stamp]")];
const blindKey = `webbench blind ${byId("blind").dataset.run}`;
const unstored = new Map(); // what the browser refused to store

function recall(key) {
  try {
    return unstored.get(key) ?? localStorage.getItem(key);
  } catch {
    return null;
  }
}

function remember(key, text) {
  try {
    localStorage.setItem(key, text);
  } catch {
    unstored.set(key, text);
    byId("unstored").hidden = false;
  }
}

// The later of the imported label and this browser's. An empty verdict is a withdrawal.
function labelOf({ dataset }) {
  const imported = { verdict: dataset.label, time: Date.parse(dataset.labelled) || 0 };
  const own = JSON.parse(recall(`webbench label ${dataset.stamp}`));
  return own?.time > imported.time ? { ...own, isNew: true } : imported;
}

function setLabel(attempt, verdict) {
  const time = Math.max(Date.now(), labelOf(attempt).time + 1);
  remember(`webbench label ${attempt.dataset.stamp}`, JSON.stringify({ verdict, time }));
}

function showLabels() {
  const labels = attempts.map(labelOf);
  attempts.forEach((attempt, at) => {
    const { verdict } = labels[at];
    const yours = attempt.querySelector(".yours");
    if (yours) yours.textContent = verdict && `Label: ${verdict}`;
    for (const button of attempt.querySelectorAll(".labelling button")) {
      button.setAttribute("aria-pressed", button.textContent === verdict);
    }
  });
  const given = labels.filter(({ verdict }) => verdict).length;
  const waiting = labels.filter(({ isNew }) => isNew).length;
  byId("export").textContent = `Export ${given} label${given === 1 ? "" : "s"}`;
  byId("export").disabled = !(given || waiting);
  byId("waiting").textContent = waiting ? `Changes not yet imported: ${waiting}` : "";
}

function addLabelButtons(attempt) {
  if (attempt.querySelector(".labelling")) return;
  const row = attempt.appendChild(element("div", { className: "controls labelling" }));
  row.append(element("span", { textContent: "Your verdict" }));
  for (const verdict of VERDICTS) {
    const title = "Press it again to withdraw the label";
    const button = row.appendChild(element("button", { textContent: verdict, title }));
    button.addEventListener("click", () => {
      setLabel(attempt, labelOf(attempt).verdict === verdict ? "" : verdict);
      showLabels();
    });
  }
}

function exportLabels() {
  const cell = (text) => (/[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const rows = [["id", "verdict", "trace", "stamp", "labelled"]];
  for (const attempt of attempts) {
    const { verdict, time } = labelOf(attempt);
    const { id, trace, stamp } = attempt.dataset;
    if (time) rows.push([id, verdict || "WITHDRAWN", trace, stamp, new Date(time).toISOString()]);
  }
  const text = rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: "web-bench-labels.csv" }).click();
}

// Stored, so that Back cannot undo it, and in the address, so that a link to a labeller is blind.
function setBlind(blind) {
  const url = address();
  if (blind) url.searchParams.set("blind", "1");
  else url.searchParams.delete("blind");
  history.replaceState(null, "", url);
  if (blind !== (recall(blindKey) === "1")) remember(blindKey, blind ? "1" : "");
  byId("blind").checked = blind;
  document.body.classList.toggle("sighted", !blind);
  dispatchEvent(new Event("viewchange"));
}

function restore() {
  setBlind(address().searchParams.has("blind") || recall(blindKey) === "1");
  showLabels();
}

// Release 1.1.0 kept labels under the page's path, with no time.
for (const attempt of attempts) {
  const verdict = recall(`webbench ${location.pathname} ${attempt.dataset.formerKey}`);
  const isKnown = recall(`webbench label ${attempt.dataset.stamp}`);
  if (verdict !== null && !isKnown) setLabel(attempt, verdict);
}

document.querySelectorAll(".own-page").forEach(addLabelButtons);
byId("blind").addEventListener("input", () => setBlind(byId("blind").checked));
byId("export").addEventListener("click", exportLabels);
for (const event of ["pageshow", "popstate"]) addEventListener(event, restore);
addEventListener("storage", ({ key, newValue }) => {
  if (key === blindKey) setBlind(newValue === "1");
  showLabels();
});
addEventListener("beforeunload", (event) => {
  if ([...unstored.keys()].some((key) => key !== blindKey)) event.preventDefault();
});
// The way between the report and a trace's page keeps the filters.
addEventListener("click", ({ target }) => {
  if (target.matches("a.onward")) target.search = location.search;
});
