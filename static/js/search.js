// The search box: / or Ctrl+K opens it, the arrow keys choose, and Enter opens.

const dialog = document.getElementById("search");
const input = dialog?.querySelector("input");
const hits = () => [...dialog.querySelectorAll("section a")];

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox], [type=radio]), textarea, select");
  const isShortcut = event.ctrlKey || event.metaKey ? event.key === "k" : event.key === "/" && !isTyping;
  if (!dialog || !isShortcut) return;
  event.preventDefault();
  dialog.showModal();
  input.select();
});

dialog?.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    // While the box has the focus, the first hit counts as chosen.
    const place = Math.max(hits().indexOf(event.target), 0) + step;
    (place > 0 ? hits()[place] : input)?.focus();
  } else if (event.key.length === 1 || event.key === "Backspace") input.focus();
});

// Until the hits for these very words have come, Enter leads to the page of results.
dialog?.addEventListener("submit", (event) => {
  const [first] = hits();
  if (first?.closest("[data-answers]").dataset.answers !== input.value.trim()) return;
  event.preventDefault();
  first.click();
});

addEventListener("pagehide", () => dialog?.close());
