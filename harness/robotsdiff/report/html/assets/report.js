// Filters, links and export. The page is complete without this script, which writes no markup.
"use strict";

const ROWS_BEFORE_FOLD = 8;
const form = document.getElementById("filters");
const controls = form ? [...form.querySelectorAll("input, select")] : [];
const files = new Map([...document.querySelectorAll("#files li")].map(readFile));
const families = [...document.querySelectorAll(".family")].map(readFamily);
const rows = families.flatMap((family) => family.rows);
let matching = [];

function readFile(element) {
  const names = element.querySelector(".names").textContent;
  return [element.dataset.file, { element, names, text: names.toLowerCase() }];
}

function readFamily(section) {
  const family = { section, name: section.dataset.family, isUnfolded: false };
  family.button = section.querySelector(".unfold");
  family.rows = [...section.querySelectorAll(".row")].map((element) => ({
    element,
    family,
    file: files.get(element.dataset.file),
    marks: element.dataset.marks.split(",").filter(Boolean).map((mark) => {
      const [column, direction, cause, change] = mark.split(":");
      return { column, direction, cause, change };
    }),
    answers: words(element.dataset.answers),
  }));
  return family;
}

function words(text) {
  return text.split(/\s+/).filter(Boolean);
}

// The view is all in the address, after its "#": the filters' values, the families that are
// unfolded (`more`), and the place to go to (`at`). A bare "#place" is that with no filter.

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

function addressOf(place) {
  const view = new URLSearchParams(changedControls().map((each) => [each.name, valueOf(each)]));
  for (const family of families) if (family.isUnfolded) view.append("more", family.name);
  if (!String(view)) return `#${place ?? "queries"}`;
  if (place) view.set("at", place);
  return `#${view}`;
}

function recordView() {
  applyFilters();
  history.replaceState(null, "", addressOf());
}

function setView(view) {
  setControls(view);
  for (const family of families) family.isUnfolded = view.getAll("more").includes(family.name);
}

function followAddress() {
  const address = location.hash.slice(1);
  const view = new URLSearchParams(address.includes("=") ? address : { at: address });
  const target = document.getElementById(view.get("at") ?? "filters");
  if (form) {
    setView(view);
    const row = rows.find((each) => each.element === target);
    if (row && !matches(row, readFilters())) {
      setView(new URLSearchParams("calm" in target.dataset ? "only=0" : ""));
    }
    applyFilters();
    if (row?.element.hidden) {
      row.family.isUnfolded = true;
      applyFilters();
    }
  }
  if (target) goTo(target);
}

function goTo(target) {
  const box = target.closest(".entry") ?? target;
  document.querySelector(".target")?.classList.remove("target");
  box.classList.add("target");
  for (let fold = box.closest("details"); fold; fold = fold.parentElement.closest("details")) {
    fold.open = true;
  }
  box.scrollIntoView();
  // The keyboard goes on from here.
  const focused = box.matches("details") ? box.firstElementChild : box;
  if (focused === box) box.tabIndex = -1;
  focused.focus({ preventScroll: true });
}

// A link to a place keeps the filters, and a link to a view replaces them.
function followLink(event) {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const address = link.hash.includes("=") ? link.hash : addressOf(link.hash.slice(1));
  if (address === location.hash) followAddress();
  else location.hash = address;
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

function hasMark(row, { parser, versus, direction, cause, change }) {
  if (!direction && !cause && !change && (!parser || versus)) return true;
  return row.marks.some(
    (mark) =>
      (!parser || mark.column === parser) &&
      (!cause || mark.cause === cause) &&
      (!change || mark.change === change) &&
      (direction ? mark.direction === direction : cause || change || mark.direction),
  );
}

// The command and the columns' names are left out: they would match every row.
function searchText(row) {
  const parts = row.element.querySelectorAll(".what, .opened-row p, .file, dd");
  return [...[...parts].map((part) => part.textContent), row.file?.names].join(" ").toLowerCase();
}

function matches(row, filters) {
  const data = row.element.dataset;
  return (
    !(filters.only === "1" && "calm" in data) &&
    !(filters.own === "1" && !("own" in data)) &&
    (!filters.family || row.family.name === filters.family) &&
    (!filters.against || data.against === filters.against) &&
    (!filters.judged || data.judged === filters.judged) &&
    (!filters.versus || differ(row, filters.parser, filters.versus)) &&
    hasMark(row, filters) &&
    filters.terms.every((term) => (row.text ??= searchText(row)).includes(term))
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
  const hasFile = showFiles(filters.terms);
  document.getElementById("nothing").hidden = matching.length > 0 || hasFile;
  if (files.size) document.getElementById("only-files").hidden = matching.length > 0 || !hasFile;
}

// Gives whether the search names an affected file.
function showFiles(terms) {
  let isFound = false;
  for (const { element, text } of files.values()) {
    element.hidden = !terms.every((term) => text.includes(term));
    isFound ||= terms.length > 0 && !element.hidden;
  }
  if (files.size) {
    const list = document.getElementById("files");
    list.hidden = terms.length > 0 && !isFound;
    list.open = isFound;
  }
  return isFound;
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
  recordView();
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
  const entries = [...row.element.querySelectorAll('a[href^="#entry-"]')];
  const stories = entries.map((link) => text("h4", document.querySelector(link.hash)));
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
    ["authority", row.element.dataset.authority],
    ["judged", row.element.dataset.judged.replace("none", "")],
    ["also", [...row.element.querySelectorAll(".also")].map((each) => each.textContent).join(" ")],
    ["files", row.file?.names ?? ""],
    ["story", [...new Set(stories)].join(" ")],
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

async function copyCommand(event) {
  const button = event.target.closest(".copy");
  if (!button) return;
  const command = button.previousElementSibling;
  getSelection().selectAllChildren(command);
  // The clipboard's own interface is missing on plain http, as some CI servers are.
  const isCopied = await Promise.resolve()
    .then(() => navigator.clipboard.writeText(command.textContent))
    .then(() => true, () => document.execCommand("copy"));
  button.textContent = isCopied ? "Copied" : "Selected";
  button.addEventListener("blur", () => (button.textContent = "Copy"), { once: true });
}

function start() {
  // Without this script these links lead to the tables, unfiltered.
  for (const link of document.querySelectorAll("a[data-view]")) link.hash = link.dataset.view;
  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", recordView);
  document.getElementById("clear").addEventListener("click", () => {
    setView(new URLSearchParams());
    recordView();
  });
  document.getElementById("export").addEventListener("click", exportCsv);
  for (const family of families) family.button.addEventListener("click", () => unfold(family));
}

document.body.classList.add("scripted");
if (form) start();
addEventListener("hashchange", followAddress);
addEventListener("click", followLink);
addEventListener("click", copyCommand);
followAddress();
