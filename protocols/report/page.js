"use strict";
// Everything an agent wrote reaches the page as text nodes, never as markup.

const PAGE_SIZE = 100;
const POLL_MS = 2000;
const byId = (id) => document.getElementById(id);
const readData = (page) => JSON.parse(page.getElementById("data").textContent);
const statusName = (row) => row.label;

let data = readData(document);
const view = { status: "", from: 0, size: PAGE_SIZE, open: new Set() };

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function matchingRows() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const rows = data.rows.filter((row) => {
    if (view.status && row.status !== view.status) return false;
    if (!words.length) return true;
    const flag = row.flagged ? "flagged" : "";
    const facts = row.facts.map(([, value]) => value);
    row.haystack ??= [`#${row.id}`, row.title, statusName(row), flag, row.reasoning, ...facts].join(" ").toLowerCase();
    return words.every((word) => row.haystack.includes(word));
  });
  const order = byId("order").value;
  if (order === "newest") rows.reverse();
  if (order === "gain") rows.sort((a, b) => (b.gain ?? -Number.MAX_VALUE) - (a.gain ?? -Number.MAX_VALUE));
  return rows;
}

function diffLine(line) {
  const heading = /^(diff --git |--- (a\/|"|\/dev)|\+\+\+ (b\/|"|\/dev))/.test(line);
  return element("span", heading ? "file" : { "+": "good", "-": "bad", "@": "hunk" }[line[0]], line);
}

function block(label, className, children) {
  const pre = element("pre", className);
  for (const child of children) pre.append(child);
  pre.tabIndex = 0; // So that it scrolls by keyboard.
  return [element("h3", "", label), pre];
}

function detailsRow(row) {
  const facts = row.facts.flatMap(([label, value]) => [element("dt", "", label), element("dd", "", value)]);
  const cell = element("td", "", element("dl", "", ...facts));
  if (row.reasoning) cell.append(element("h3", "", "Reasoning"), element("p", "prose", row.reasoning));
  if (row.output) cell.append(...block("Output", "", [row.output]));
  if (row.diff) cell.append(...block("Diff", "diff", row.diff.replace(/\n$/, "").split("\n").map(diffLine)));
  if (row.note) cell.append(element("p", "detail method", row.note));
  if (row.samples.length) {
    const table = [["seed", "best", "candidate"], ...row.samples];
    const lines = table.map((cells) => cells.map((text) => text.padEnd(12)).join(" ").trimEnd());
    cell.append(...block("Samples", "", [lines.join("\n")]));
  }
  cell.colSpan = visibleColumns();
  return element("tr", "details", cell);
}

function visibleColumns() {
  return [...byId("experiments").tHead.rows[0].cells].filter((cell) => cell.offsetParent).length;
}

function summaryRow(row) {
  const opener = element("button", "", row.title || "(no title)");
  opener.id = `open-${row.id}`;
  opener.setAttribute("aria-expanded", view.open.has(row.id));
  const line = element(
    "tr", `row ${row.status}`,
    element("td", "id", row.id),
    element("td", "", opener, row.flagged ? element("span", "badge caution", "flagged") : ""),
    element("td", "status", element("span", "badge", statusName(row))),
    element("td", "score", row.score),
    element("td", "change", row.change),
    element("td", "time", row.time),
  );
  line.addEventListener("click", () => {
    const opening = !view.open.delete(row.id);
    if (opening) {
      view.open.add(row.id);
      line.after(detailsRow(row));
    } else {
      line.nextElementSibling.remove();
    }
    opener.setAttribute("aria-expanded", opening);
  });
  return line;
}

// A row never changes, so one that stays on show keeps its elements, with their focus and scroll.
let built = new Map();

function draw() {
  const rows = matchingRows();
  const shown = rows.slice(view.from, view.from + view.size);
  const kept = new Map(shown.map((row) => [row.id, built.get(row.id)]));
  for (const [id, line] of built) {
    if (kept.has(id)) continue;
    if (view.open.has(id)) line.nextElementSibling.remove();
    line.remove();
  }
  let next = byId("rows").firstElementChild;
  for (const row of shown) {
    const open = view.open.has(row.id);
    let line = kept.get(row.id);
    if (line && line === next) {
      next = (open ? line.nextElementSibling : line).nextElementSibling;
      continue;
    }
    const details = open && (line ? line.nextElementSibling : detailsRow(row));
    kept.set(row.id, (line ??= summaryRow(row)));
    byId("rows").insertBefore(line, next);
    if (details) line.after(details);
  }
  built = kept;
  byId("more").hidden = view.from + view.size >= rows.length;
  byId("earlier").hidden = view.from === 0;
  byId("shown").textContent = rows.length ? `showing ${shown.length} of ${rows.length}` : "none to show";
  for (const button of byId("statuses").children) {
    button.setAttribute("aria-pressed", button.value === view.status);
  }
}

function refilter() {
  Object.assign(view, { from: 0, size: PAGE_SIZE });
  draw();
}

function reveal(id) {
  if (!data.rows.some((row) => row.id === id)) return;
  if (!built.has(id)) {
    byId("search").value = view.status = "";
    const index = matchingRows().findIndex((row) => row.id === id);
    Object.assign(view, { from: index - (index % PAGE_SIZE), size: PAGE_SIZE });
    draw();
  }
  const opener = byId(`open-${id}`);
  if (!view.open.has(id)) opener.click();
  opener.scrollIntoView();
  opener.focus();
}

function revealLinked(link) {
  const match = /^#e(\d+)$/.exec(link);
  if (match) reveal(Number(match[1]));
}

function showMore(earlier) {
  const firstNew = earlier ? 0 : view.size;
  view.size += PAGE_SIZE;
  if (earlier) view.from -= PAGE_SIZE;
  draw();
  byId("rows").querySelectorAll(".row button")[firstNew].focus();
}

function onClick({ target }) {
  const filter = target.closest("#statuses button");
  if (filter) {
    view.status = filter.value === view.status ? "" : filter.value;
    refilter();
  }
  if (target.dataset.id) reveal(Number(target.dataset.id));
  // Following the link that is already current fires no hashchange.
  if (target.hash === location.hash) revealLinked(target.hash);
}

function onPoint({ target }) {
  const row = target.dataset?.id && data.rows.find((each) => each.id === Number(target.dataset.id));
  if (!row) return;
  const parts = [`#${row.id} ${statusName(row)}`, row.score, row.change, row.title];
  byId("readout").textContent = parts.filter(Boolean).join(" · ");
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && event.target.matches(".row button")) {
    event.preventDefault();
    const openers = [...document.querySelectorAll(".row button")];
    openers[openers.indexOf(event.target) + step]?.focus();
  }
}

async function catchUp() {
  const page = new DOMParser().parseFromString(await (await fetch("./")).text(), "text/html");
  const newer = readData(page);
  if (newer.run !== data.run) return location.reload();
  const focused = document.activeElement.id;
  for (const part of document.querySelectorAll("[data-live]")) part.replaceWith(page.getElementById(part.id));
  [data, document.title] = [newer, page.title];
  draw();
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

async function poll() {
  let lines = [];
  try {
    const news = document.hidden ? null : await (await fetch("news")).json();
    if (news && news.version !== data.version) await catchUp();
    lines = news?.now ?? [];
  } catch {
    lines = ["The server does not answer, so this page is no longer live."];
  }
  byId("now").textContent = lines.join("\n");
  byId("now").hidden = !lines.length;
  setTimeout(poll, POLL_MS);
}

byId("search").addEventListener("input", refilter);
byId("order").addEventListener("change", refilter);
byId("more").addEventListener("click", () => showMore(false));
byId("earlier").addEventListener("click", () => showMore(true));
document.addEventListener("click", onClick);
document.addEventListener("pointerover", onPoint);
document.addEventListener("keydown", onKey);
addEventListener("hashchange", () => revealLinked(location.hash));
addEventListener("resize", () => {
  for (const cell of document.querySelectorAll(".details > td")) cell.colSpan = visibleColumns();
});
draw();
revealLinked(location.hash);
if (data.version !== null) poll();
