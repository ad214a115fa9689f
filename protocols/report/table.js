// The table of experiments. Only the rows on show are built, and a row stays until the filter changes.

const PAGE_SIZE = 100;
let shown = new Set();
// The table's lines by key. One that stays on show keeps its elements, with their focus and scroll.
let built = new Map();

function matches(row) {
  if (view.status && row.status !== view.status) return false;
  if (!view.search) return true;
  const facts = () => row.facts.map(([, value]) => value);
  row.haystack ??= [`#${row.id}`, row.title, row.label, row.flagged ? "flagged" : "", row.fate, row.reasoning, ...facts(), ...row.cases.flat()]
    .join(" ").toLowerCase();
  return view.search.toLowerCase().split(/\s+/).every((word) => row.haystack.includes(word));
}

function matchingRows() {
  const gain = (row) => row.gain ?? -Number.MAX_VALUE;
  const orders = { oldest: (a, b) => a.id - b.id, newest: (a, b) => b.id - a.id, gain: (a, b) => gain(b) - gain(a) };
  return [...rowsById.values()].filter(matches).sort((a, b) => orders[view.order](a, b) || a.id - b.id);
}

// Show the page of rows that holds `id`, or else the first.
function startRowsAt(id) {
  const ids = matchingRows().map((row) => row.id);
  const from = Math.floor(Math.max(0, ids.indexOf(id)) / PAGE_SIZE) * PAGE_SIZE;
  shown = new Set(ids.slice(from, from + PAGE_SIZE));
}

function block(label, content) {
  const pre = element("pre", "", ...[content].flat());
  pre.tabIndex = 0; // So that it scrolls by keyboard.
  return [element("h3", "", label), pre];
}

function detailsRow(row) {
  const facts = row.facts.flatMap(([label, value]) => [element("dt", "", label), element("dd", "", value)]);
  const cell = element("td", "wide", element("dl", "", ...facts));
  if (row.reasoning) cell.append(element("h3", "", "Reasoning"), element("p", "prose", row.reasoning));
  if (row.cases.length) cell.append(element("h3", "", "Cases"), caseTable(row.cases));
  if (row.output) cell.append(...block("Output", row.output));
  if (row.diff) cell.append(...block("Diff", diffLines(row.diff, row.untested)));
  if (row.note) cell.append(element("p", "detail method", row.note));
  if (row.samples.length) {
    const table = [["seed", "best", "candidate"], ...row.samples];
    cell.append(...block("Samples", table.map((cells) => cells.map((text) => text.padEnd(12)).join(" ").trimEnd()).join("\n")));
  }
  return element("tr", "details", cell);
}

function summaryRow(row) {
  const opener = element("button", "", row.title || "(no title)");
  opener.id = `open-${row.id}`;
  const cases = (change) => row.cases.filter(([each]) => each === change).length;
  const badges = [
    row.flagged && ["caution", "flagged"],
    row.fate && [row.fate === "merged" ? "good" : "caution", row.fate],
    cases("fixed") && ["good", `${cases("fixed")} fixed`],
    cases("broken") && ["bad", `${cases("broken")} broken`],
  ];
  const line = element(
    "tr", `row ${row.status}`,
    element("td", "id", row.id),
    element("td", "", opener, ...badges.filter(Boolean).flatMap(([tone, text]) => [element("span", `badge ${tone}`, text), " "])),
    element("td", "status", element("span", "badge", row.label)),
    element("td", "score", row.score),
    element("td", "change", row.change),
    element("td", "time", row.time),
  );
  line.dataset.id = row.id;
  return line;
}

// Stands for the rows that are left out between the row `before` and the row `after`. Either may be missing.
function gapRow(before, after) {
  const button = (label, beside, direction) => {
    const made = element("button", "", label);
    if (!(before && after)) made.id = before ? "more" : "earlier";
    made.addEventListener("click", () => showBeside(beside, direction));
    return made;
  };
  const buttons = [before && button("Show more", before.id, 1), after && button("Show earlier rows", after.id, -1)];
  return element("tr", "gap", element("td", "wide", element("div", "", ...buttons.filter(Boolean))));
}

function showBeside(id, direction) {
  const ids = matchingRows().map((row) => row.id);
  const at = ids.indexOf(id);
  const added = direction > 0 ? ids.slice(at + 1, at + 1 + PAGE_SIZE) : ids.slice(Math.max(0, at - PAGE_SIZE), at);
  for (const each of added) shown.add(each);
  drawRows();
  byId(`open-${ids[at + direction]}`).focus();
}

function wantedLines(rows) {
  const lines = new Map();
  let [before, skipped] = [null, false];
  const gap = (from, to) => lines.set(`gap ${from?.id} ${to?.id}`, () => gapRow(from, to));
  for (const row of rows) {
    if (!shown.has(row.id)) {
      skipped = true;
      continue;
    }
    if (skipped) gap(before, row);
    // A kept change can be withdrawn, replayed or merged later, so its key says how it stands.
    const key = `${row.id} ${row.status} ${row.commit} ${row.fate}`;
    lines.set(`row ${key}`, () => summaryRow(row));
    if (view.open.has(row.id)) lines.set(`details ${key}`, () => detailsRow(row));
    [before, skipped] = [row, false];
  }
  if (skipped) gap(before, null);
  return lines;
}

function drawRows() {
  const rows = matchingRows();
  for (const id of view.open) shown.add(id);
  if (!rows.some((row) => shown.has(row.id))) startRowsAt();
  const wanted = wantedLines(rows);
  for (const [key, line] of built) if (!wanted.has(key)) line.remove();
  built = new Map([...wanted].map(([key, build]) => [key, built.get(key) ?? build()]));
  let next = byId("rows").firstElementChild;
  for (const line of built.values()) {
    if (line === next) next = line.nextElementSibling;
    else byId("rows").insertBefore(line, next);
  }
  const lines = all(".row");
  for (const line of lines) line.querySelector("button").setAttribute("aria-expanded", view.open.has(Number(line.dataset.id)));
  for (const button of all("#statuses button")) button.setAttribute("aria-pressed", button.value === view.status);
  byId("shown").textContent = rows.length ? `showing ${lines.length} of ${rows.length}` : "none to show";
  fitColumns();
}

function fitColumns() {
  const columns = all("#experiments th").filter((cell) => getComputedStyle(cell).display !== "none").length;
  for (const cell of all("td.wide")) cell.colSpan = columns;
}
