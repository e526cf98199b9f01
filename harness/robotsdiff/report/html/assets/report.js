// Filters, links and export. The page is complete without this script, which writes no markup.
"use strict";

const ROWS_BEFORE_FOLD = 8;
const form = document.getElementById("filters");
const controls = form ? [...form.querySelectorAll("input, select")] : [];
const families = [...document.querySelectorAll(".family")].map(readFamily);
const rows = families.flatMap((family) => family.rows);
let matching = [];

function readFamily(section) {
  const family = { section, name: section.dataset.family, isUnfolded: false };
  family.button = section.querySelector(".unfold");
  family.rows = [...section.querySelectorAll(".row")].map((element) => ({
    element,
    family,
    marks: element.dataset.marks.split(",").filter(Boolean).map((mark) => {
      const [column, direction, cause] = mark.split(":");
      return { column, direction, cause };
    }),
    answers: words(element.dataset.answers),
  }));
  return family;
}

function words(text) {
  return text.split(/\s+/).filter(Boolean);
}

// The view: the filters' values, which the address holds after its "#".

function valueOf(control) {
  return control.type === "checkbox" ? String(+control.checked) : control.value;
}

function defaultOf(control) {
  return control.type === "checkbox" ? String(+control.defaultChecked) : "";
}

function setControls(view) {
  for (const control of controls) {
    const value = view.get(control.name) ?? defaultOf(control);
    if (control.type === "checkbox") {
      control.checked = value === "1";
      continue;
    }
    // A value that this report lacks must match nothing, not everything.
    if (control.options && ![...control.options].some((option) => option.value === value)) {
      control.add(new Option(value));
    }
    control.value = value;
  }
}

function changedControls() {
  return controls.filter((control) => valueOf(control) !== defaultOf(control));
}

function recordView() {
  const view = new URLSearchParams(changedControls().map((each) => [each.name, valueOf(each)]));
  history.replaceState(null, "", `#${String(view) || "queries"}`);
}

function followAddress() {
  const address = location.hash.slice(1);
  if (address.includes("=") && form) {
    setControls(new URLSearchParams(address));
    applyFilters();
    form.scrollIntoView();
    form.focus({ preventScroll: true });
    return;
  }
  const target = document.getElementById(address);
  if (!target?.matches("details")) return;
  const row = rows.find((each) => each.element === target);
  if (row) reveal(row);
  for (let box = target; box; box = box.parentElement.closest("details")) box.open = true;
  target.scrollIntoView();
  target.firstElementChild.focus({ preventScroll: true });
}

function reveal(row) {
  if (!matching.includes(row)) {
    setControls(new URLSearchParams("calm" in row.element.dataset ? "only=0" : ""));
  }
  row.family.isUnfolded = true;
  applyFilters();
}

// Filtering

function chosenColumn(name) {
  const select = form.elements[name];
  return select?.value ? (select.selectedOptions[0].dataset.column ?? "none") : "";
}

function readFilters() {
  const view = Object.fromEntries(controls.map((control) => [control.name, valueOf(control)]));
  const [parser, versus] = ["parser", "versus"].map(chosenColumn);
  return { ...view, parser, versus, terms: words(view.q.toLowerCase()) };
}

function differ(row, first, second) {
  const answer = row.answers[second];
  const others = first ? [row.answers[first]] : row.answers;
  return answer !== "-" && others.some((other) => other !== "-" && other !== answer);
}

function hasMark(row, { parser, versus, direction, cause }) {
  if (!direction && !cause && (!parser || versus)) return true;
  return row.marks.some(
    (mark) =>
      (!parser || mark.column === parser) &&
      (!cause || mark.cause === cause) &&
      (direction ? mark.direction === direction : cause || mark.direction),
  );
}

// The command and the columns' names are left out: they would match every row.
function searchText(row) {
  const parts = row.element.querySelectorAll(".what, .opened-row p, .file, dd");
  return (row.text ??= [...parts].map((part) => part.textContent).join(" ").toLowerCase());
}

function matches(row, filters) {
  const data = row.element.dataset;
  return (
    !(filters.only === "1" && "calm" in data) &&
    !(filters.own === "1" && !("own" in data)) &&
    (!filters.family || row.family.name === filters.family) &&
    (!filters.against || data.against === filters.against) &&
    (!filters.versus || differ(row, filters.parser, filters.versus)) &&
    hasMark(row, filters) &&
    filters.terms.every((term) => searchText(row).includes(term))
  );
}

function applyFilters() {
  const filters = readFilters();
  const byFamily = families.map((family) => family.rows.filter((row) => matches(row, filters)));
  matching = byFamily.flat();
  const isShort = matching.length <= 50 || Boolean(filters.family);
  families.forEach((family, number) => showRows(family, byFamily[number], isShort));
  const [found, all] = [matching, rows].map((list) => list.length.toLocaleString("en"));
  const view = changedControls().map((each) => `${each.name}: ${valueOf(each)}`);
  const count = document.getElementById("count");
  count.textContent = `${found} of ${all} rows`;
  count.dataset.view = view.length ? ` (${view.join(", ")})` : "";
  document.getElementById("nothing").hidden = matching.length > 0;
}

function showRows(family, found, isShort) {
  const shown = new Set(isShort || family.isUnfolded ? found : found.slice(0, ROWS_BEFORE_FOLD));
  for (const row of family.rows) row.element.hidden = !shown.has(row);
  family.section.hidden = found.length === 0;
  family.button.hidden = shown.size === found.length;
  family.button.textContent = `Show ${found.length - shown.size} more`;
}

function unfold(family) {
  const next = matching.find((row) => row.family === family && row.element.hidden);
  family.isUnfolded = true;
  applyFilters();
  next.element.firstElementChild.focus();
}

// Export

function csvCell(text) {
  // The apostrophe keeps a spreadsheet from running the text as a formula.
  const harmless = /^\s*[=+\-@]/.test(text) ? `'${text}` : text;
  return `"${harmless.replaceAll('"', '""')}"`;
}

function csvRecord(row) {
  const text = (selector, within = row.element) => within.querySelector(selector)?.textContent ?? "";
  const marked = (key) => [...new Set(row.marks.map((mark) => mark[key]))].join(" ").trim();
  const cells = [...row.element.querySelectorAll(".cell:not(.expected)")];
  const names = cells.map((cell) => text("b", cell).trim());
  const answers = cells.map((cell) => text("samp", cell));
  return [
    ["family", row.family.name],
    ["case", text(".case")],
    ["agent", text(".agent")],
    ["query", text(".subject")],
    ["expected", text(".expected samp")],
    ["direction", marked("direction")],
    ["cause", marked("cause")],
    ...(document.body.matches(".comparison")
      ? [["old parser", names[0]], ["old", answers[0]], ["new parser", names[1]], ["new", answers[1]]]
      : names.map((name, number) => [name, answers[number]])),
  ];
}

function exportCsv() {
  const titles = csvRecord(rows[0]).map(([title]) => title);
  const values = matching.map((row) => csvRecord(row).map(([, value]) => value));
  const lines = [titles, ...values].map((line) => `${line.map(csvCell).join(",")}\r\n`);
  const link = document.createElement("a");
  // The byte-order mark tells spreadsheets that this is UTF-8.
  link.href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  link.download = "robotsdiff.csv";
  link.click();
}

function start() {
  // Without this script these links lead to the tables, unfiltered.
  for (const link of document.querySelectorAll("a[data-view]")) link.hash = link.dataset.view;
  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    applyFilters();
    recordView();
  });
  document.getElementById("clear").addEventListener("click", () => {
    setControls(new URLSearchParams());
    applyFilters();
    recordView();
  });
  document.getElementById("export").addEventListener("click", exportCsv);
  for (const family of families) family.button.addEventListener("click", () => unfold(family));
  applyFilters();
}

if (form) start();
addEventListener("hashchange", followAddress);
// A link to the address that is already shown fires no hashchange.
addEventListener("click", (event) => {
  if (event.target.closest("a")?.href === location.href) setTimeout(followAddress);
});
followAddress();
