// What the reader has chosen, the URL that holds it, and the events that change it.

const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const readData = (page) => JSON.parse(page.getElementById("data").textContent);

let data = readData(document);
const rowsById = new Map(data.rows.map((row) => [row.id, row]));
let view = parseLink("");

// Everything that an agent wrote reaches the page as text nodes, never as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// A link reads like #e12&e14&status=kept&q=cache. It is all in the fragment, which works for a file too.
function parseLink(hash) {
  const given = new URLSearchParams(hash.slice(1));
  const ids = [...given.keys()].filter((key) => /^e\d+$/.test(key)).map((key) => Number(key.slice(1)));
  const offered = (selector, value) => all(selector).some((each) => each.value === value) && value;
  return {
    open: new Set(ids.filter((id) => rowsById.has(id))),
    files: new Set(given.getAll("file")),
    status: offered("#statuses button", given.get("status")) || "",
    search: given.get("q") ?? "",
    order: offered("#order option", given.get("order")) || "oldest",
    pick: Number(given.get("pick")) || null,
  };
}

function currentLink() {
  const named = [
    ["status", view.status], ["q", view.search], ["order", view.order !== "oldest" && view.order], ["pick", view.pick],
    ...[...view.files].map((path) => ["file", path]),
  ];
  const rest = new URLSearchParams(named.filter(([, value]) => value)).toString();
  return `#${[...[...view.open].map((id) => `e${id}`), rest].filter(Boolean).join("&")}`;
}

// Choices of one `kind` in a row, such as the letters of a search, are one step for Back.
function remember(kind = null) {
  const link = currentLink();
  if (link === (location.hash || "#")) return;
  history[kind && history.state?.kind === kind ? "replaceState" : "pushState"]({ kind }, "", link);
}

function followLink({ moveThere }) {
  const filters = () => JSON.stringify([view.status, view.search, view.order]);
  const before = filters();
  view = parseLink(location.hash);
  [byId("search").value, byId("order").value] = [view.search, view.order];
  const last = [...view.open].at(-1);
  if (filters() !== before || !shown.size) startRowsAt(last);
  draw();
  if (!moveThere) return;
  const target = byId(`open-${last}`) ?? document.querySelector(".file[open] summary");
  if (target) goTo(target);
  else if (view.status || view.search) byId("search").scrollIntoView();
  else if (view.pick) byId("front-section")?.scrollIntoView();
}

function draw() {
  drawRows();
  drawFiles();
  drawPlots();
}

function goTo(target) {
  target.scrollIntoView();
  target.focus({ preventScroll: true });
}

function refilter(changes, kind) {
  Object.assign(view, changes);
  startRowsAt();
  drawRows();
  remember(kind);
}

function reveal(id) {
  if (!rowsById.has(id)) return;
  if (!matches(rowsById.get(id))) byId("search").value = view.search = view.status = "";
  view.open.delete(id);
  view.open.add(id); // The last one in a link is where the page opens.
  if (!byId(`open-${id}`)) startRowsAt(id);
  drawRows();
  remember(); // Before scrolling, so that Back returns to where the reader was.
  goTo(byId(`open-${id}`));
}

function toggle(set, member) {
  if (!set.delete(member)) set.add(member);
  draw();
  remember();
}

function pick(id) {
  view.pick = id;
  drawPlots();
  remember("pick");
}

function onClick(event) {
  const on = (selector) => event.target.closest(selector);
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (on("#statuses button")) {
    const { value } = on("button");
    refilter({ status: value === view.status ? "" : value });
  } else if (on(".row")) {
    toggle(view.open, Number(on(".row").dataset.id));
  } else if (on(".file summary")) {
    event.preventDefault();
    toggle(view.files, on(".file").dataset.path);
  } else if (on("#all-files")) {
    const paths = all(".file").map((file) => file.dataset.path);
    view.files = new Set(paths.every((path) => view.files.has(path)) ? [] : paths);
    drawFiles();
    remember();
  } else if (on("[data-pick]")) {
    pick(Number(on("[data-pick]").dataset.pick));
  } else if (on("a[href^='#']")) {
    event.preventDefault(); // Following it would drop the rest of the link.
    const name = on("a").hash.slice(1);
    if (/^e\d+$/.test(name)) reveal(Number(name.slice(1)));
    else goTo(byId(name));
  }
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && event.target.matches(".row button, .gap button")) {
    event.preventDefault();
    const buttons = all(".row button, .gap button");
    buttons[buttons.indexOf(event.target) + step]?.focus();
  }
}

function start() {
  byId("search").addEventListener("input", ({ target }) => refilter({ search: target.value }, "search"));
  byId("order").addEventListener("change", ({ target }) => refilter({ order: target.value }));
  document.addEventListener("click", onClick);
  document.addEventListener("keydown", onKey);
  document.addEventListener("toggle", drawCases, true); // This event does not bubble.
  // A link typed into the address bar has no state, and no scroll position to go back to.
  addEventListener("popstate", ({ state }) => followLink({ moveThere: !state }));
  addEventListener("resize", fitColumns);
  listenToPlots();
  followLink({ moveThere: true });
  history.replaceState({ kind: null }, "");
  if (data.version !== null) poll();
}
