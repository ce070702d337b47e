// Applies what the page's socket sends without disturbing the reader.

const DENIED = 4403;
const BROKEN = 1006;
const RETRIED_BY_HTMX = [BROKEN, 1011, 1012, 1013];
const ASKING_MILLISECONDS = 5000;
const MOST_UNANSWERED = 3;

let socket;
let unanswered = 0;

htmx.config.wsReconnectDelay = (attempt) => Math.min(2 ** attempt, 10) * (250 + 250 * Math.random());
htmx.createWebSocket = (url) => {
  socket = new WebSocket(url);
  unanswered = 0;
  // Leaving a page while it connects is no error, and a real loss shows as "Reconnecting".
  socket.addEventListener("error", (event) => event.stopImmediatePropagation());
  return socket;
};

// Whether a section is unfolded is the reader's choice, not the server's.
Idiomorph.defaults.callbacks.beforeAttributeUpdated = (name) => name !== "open";

// An element that the reader is selecting text in keeps its update until the selection ends.
const heldBack = new Map();
const hasSelection = (element) => !getSelection().isCollapsed && getSelection().containsNode(element, true);

addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
  heldBack.delete(detail.target);
  if (!hasSelection(detail.target)) return;
  heldBack.set(detail.target, detail.fragment.firstElementChild);
  detail.shouldSwap = false;
});
document.addEventListener("selectionchange", () => {
  for (const [element, update] of heldBack) {
    if (hasSelection(element)) continue;
    heldBack.delete(element);
    Idiomorph.morph(element, update);
    element.dispatchEvent(new CustomEvent("htmx:oobAfterSwap", { bubbles: true }));
  }
});

function retitle() {
  const title = document.querySelector("main [data-title]")?.dataset.title;
  if (title) document.title = `${title} · GPUDeck`;
}
addEventListener("htmx:oobAfterSwap", retitle);
retitle();

const offline = document.getElementById("offline");
function warn(text) {
  offline.hidden = !text;
  if (text) offline.textContent = text;
}

// A frozen server, or a network that has gone, leaves the socket open. So the page asks.
setInterval(() => {
  if (socket?.readyState !== WebSocket.OPEN) return;
  if (unanswered) warn("Reconnecting…");
  if (unanswered++ < MOST_UNANSWERED) return socket.send("?");
  const { onclose } = socket; // the browser would call it only after a long wait for the server
  socket.onclose = null;
  socket.close();
  onclose({ code: BROKEN });
}, ASKING_MILLISECONDS);
addEventListener("htmx:wsBeforeMessage", (event) => {
  const { message } = event.detail;
  if (message !== "current" && message !== "behind") return;
  event.preventDefault();
  unanswered = 0;
  warn(message === "behind" && "Out of date");
});

addEventListener("htmx:wsOpen", () => warn(null));
addEventListener("htmx:wsClose", ({ detail: { elt, event, socketWrapper } }) => {
  warn("Reconnecting…");
  if (event.code === DENIED) return location.reload();
  // A proxy that restarts, or limits a socket's life, closes it in good order.
  if (RETRIED_BY_HTMX.includes(event.code)) return;
  setTimeout(() => elt.isConnected && socketWrapper.reconnect(), htmx.config.wsReconnectDelay(2));
});
