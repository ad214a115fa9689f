// Following a served run. The page is edited in place, so whatever the reader is using stays as it is.

const POLL_MS = 2000;

// Make `old` like `fresh`. Children are matched by id, or else by their order.
function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.hasAttribute("data-scripted") || old.isEqualNode(fresh)) return;
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const key = (node) => `${node.nodeName} ${node.id ?? ""}`;
  const spare = new Map();
  for (const child of [...old.childNodes].reverse()) {
    if (!spare.has(key(child))) spare.set(key(child), []);
    spare.get(key(child)).push(child);
  }
  const pairs = [...fresh.childNodes].map((child) => [spare.get(key(child))?.pop(), child]);
  for (const child of [...spare.values()].flat()) child.remove();
  let next = old.firstChild;
  for (const [match, child] of pairs) {
    if (match) patch(match, child);
    if (match && match === next) next = match.nextSibling;
    else old.insertBefore(match ?? child, next);
  }
}

function isVisible(each) {
  const { top, bottom, height } = each.getBoundingClientRect();
  return height > 0 && bottom > 0 && top < innerHeight;
}

// Ways to find again the lines of open diffs that are on screen, starting from its middle. A file's diff is
// built anew when a change to that file is kept, so a line is known by its text, where that is unique.
function visibleLines() {
  const distance = (line) => Math.abs(line.getBoundingClientRect().top - innerHeight / 2);
  const lines = all(".file[open] pre, .details pre").filter(isVisible).flatMap((pre) => all(".diff > :not(.hunk)", pre));
  const textOf = (line) => line.firstChild?.textContent;
  return lines.filter(isVisible).sort((a, b) => distance(a) - distance(b)).map((line) => {
    const pre = line.closest("pre");
    return () => {
      if (line.isConnected) return line;
      const twins = all(".diff > span", pre).filter((each) => textOf(each) === textOf(line));
      return twins.length === 1 ? twins[0] : null;
    };
  });
}

// Run `change`, and leave the focus and what the reader was looking at where they were.
function keepingPlace(change) {
  const focused = document.activeElement;
  const parts = [focused.closest("main *"), ...all("#rows > tr"), ...all(".file, .case-row"), ...all("figure, .card, .title")];
  const shownParts = scrollY > 0 ? parts.filter((each) => each && isVisible(each)) : [];
  const anchors = [...visibleLines(), ...shownParts.map((each) => () => each)]
    .map((find) => ({ find, top: find().getBoundingClientRect().top }));
  change();
  if (document.activeElement !== focused) (focused.isConnected ? focused : byId(focused.id))?.focus({ preventScroll: true });
  const anchor = anchors.find(({ find }) => find()?.isConnected);
  if (anchor) scrollBy(0, anchor.find().getBoundingClientRect().top - anchor.top);
}

async function catchUp() {
  const answer = await fetch(`./?known=${rowsById.size}`);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const newer = readData(page);
  if (newer.run !== data.run) return location.replace(location.pathname);
  keepingPlace(() => {
    for (const part of all("[data-live]")) patch(part, page.getElementById(part.id));
    for (const row of newer.rows) {
      if (!rowsById.has(row.id)) shown.add(row.id);
      rowsById.set(row.id, row);
    }
    [data, document.title, document.body.className] = [newer, page.title, page.body.className];
    pointsByPlot = new Map();
    draw();
  });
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
  if (byId("now").textContent !== lines.join("\n")) {
    keepingPlace(() => Object.assign(byId("now"), { textContent: lines.join("\n"), hidden: !lines.length }));
  }
  setTimeout(poll, POLL_MS);
}
