// The side panel's tables. Rows that have changed since the page was opened stay marked.

import { $, h, plural, reconcile } from "./dom.js";

const previous = new Map(); // each table's rows at the last update
const changedCells = new Map(); // the columns that changed, by table and row content

const identity = (name, row) => JSON.stringify([name, row]);
const cellText = (value) => (typeof value === "object" && value ? JSON.stringify(value) : String(value ?? ""));

/** Note what differs from the last update. A row is recognised by its first column. */
function noteChanges(name, rows) {
  const before = previous.get(name) ?? rows;
  previous.set(name, rows);
  const known = new Set(before.map((row) => identity(name, row)));
  const fresh = rows.filter((row) => !known.has(identity(name, row)));
  for (const row of fresh) {
    const columns = Object.keys(row);
    const old = before.find((each) => each[columns[0]] === row[columns[0]]);
    changedCells.set(identity(name, row), old ? columns.filter((column) => cellText(old[column]) !== cellText(row[column])) : []);
  }
  return fresh.length > 0;
}

function table([name, rows]) {
  const columns = Object.keys(rows[0] ?? {});
  const numeric = (column) => typeof rows[0][column] === "number";
  const hasCents = (column) => rows.some((row) => row[column] % 1) && rows.every((row) => Math.round(row[column] * 100) / 100 === row[column]);
  const padded = columns.filter(hasCents); // so that 42 lines up with 49.50
  const text = (row, column) => (padded.includes(column) ? row[column].toFixed(2) : cellText(row[column]));
  function line(row) {
    const changed = changedCells.get(identity(name, row));
    const cell = (column) => h("td", { "data-numeric": numeric(column) }, h(changed?.includes(column) ? "mark" : "span", null, text(row, column)));
    return h(changed ? "tr.changed" : "tr", { title: changed && "Changed" }, columns.map(cell));
  }
  const heads = columns.map((column) => h("th", { scope: "col", "data-numeric": numeric(column) }, column.replaceAll("_", " ")));
  return h(
    "div.table",
    null,
    h("h3", null, name, h("span", null, plural(rows.length, "row"))),
    h("div", { tabindex: 0 }, h("table", { "aria-label": name }, h("thead", null, h("tr", null, heads)), h("tbody", null, rows.map(line)))),
  );
}

/** Tells whether anything has just changed. */
export function showTables(tables, error) {
  const named = Object.entries(tables);
  const changed = named.map(([name, rows]) => noteChanges(name, rows));
  reconcile($("#tables"), error ? [error] : named, error ? (text) => h("p.error", null, text) : table);
  const first = $("#tables").children[changed.indexOf(true)];
  (first?.querySelector("mark") ?? first?.querySelector(".changed"))?.scrollIntoView({ block: "nearest", inline: "nearest" });
  return changed.includes(true);
}
