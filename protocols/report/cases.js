// The cases that an experiment fixed or broke, each with what was said of it before and after.

const CASE_TONES = { fixed: "good", broken: "bad", failing: "caution" };

function caseTable(cases) {
  const side = (label, text) => element("p", "", element("span", "detail", label), " ", text);
  const items = cases.map(([change, id, before, after]) =>
    element(
      "li", "",
      element("p", "", element("span", `badge ${CASE_TONES[change]}`, change === "failing" ? "still failing" : change), " ", element("code", "", id)),
      side("Before", before),
      side("After", after),
    ));
  const list = element("ul", "cases", ...items);
  list.tabIndex = 0; // So that it scrolls by keyboard.
  return list;
}

// A list is built when it is first opened.
function drawCases({ target }) {
  const place = target.matches(".case-row[open]") && target.querySelector("[data-scripted]");
  if (!place || place.firstChild) return;
  const { cases, note } = rowsById.get(Number(target.dataset.id));
  const moved = cases.filter(([change]) => change !== "failing");
  place.append(moved.length ? caseTable(moved) : element("p", "detail", note));
}
