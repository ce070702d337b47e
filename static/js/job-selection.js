// The selection lives here rather than in the rows, which a live update may move or drop.

const bar = document.getElementById("selection");
const chosen = new Set();
const boxes = () => [...document.querySelectorAll("#job-list [data-job]")];
let lastClicked;

function show() {
  const rows = boxes();
  for (const box of rows) box.checked = chosen.has(box.dataset.job);
  const inSight = rows.filter((box) => box.checked).length;
  const all = document.getElementById("select-all");
  if (all) {
    all.checked = inSight === rows.length;
    all.indeterminate = inSight > 0 && !all.checked;
  }
  const elsewhere = chosen.size - inSight;
  bar.hidden = !chosen.size;
  bar.elements.ids.value = [...chosen].join(" ");
  bar.querySelector("output").value = `${chosen.size} selected${elsewhere ? `, ${elsewhere} not on this page` : ""}`;
}

function affected({ target, shiftKey }) {
  const rows = boxes();
  if (target.id === "select-all") return rows;
  const ends = [rows.indexOf(target), rows.indexOf(lastClicked)];
  lastClicked = target;
  return shiftKey && ends[1] >= 0 ? rows.slice(Math.min(...ends), Math.max(...ends) + 1) : [target];
}

addEventListener("click", (event) => {
  if (!event.target.matches("#select-all, [data-job]")) return;
  for (const box of affected(event)) chosen[event.target.checked ? "add" : "delete"](box.dataset.job);
  show();
});
bar.elements.clear.addEventListener("click", () => {
  chosen.clear();
  show();
});
for (const name of ["htmx:oobAfterSwap", "pageshow"]) addEventListener(name, show);
