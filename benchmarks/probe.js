// Runs in each page before its own scripts, and keeps what `rows/browser.py` reads.

const probe = (window.probe = { usableAt: null, longTasks: [], socketBytes: 0, messages: 0 });

new PerformanceObserver((tasks) => {
  probe.longTasks.push(...tasks.getEntries().map((task) => task.duration));
}).observe({ type: "longtask", buffered: true });

window.WebSocket = class extends WebSocket {
  constructor(...given) {
    super(...given);
    this.addEventListener("message", ({ data }) => {
      probe.socketBytes += data.byteLength ?? data.length;
      probe.messages += 1;
    });
  }
};

// Usable: the page's scripts have run, and a frame with what the reader came for has been drawn.
function watchFor(selector) {
  const isThere = document.readyState === "complete" && document.querySelector(selector);
  requestAnimationFrame(() => (isThere ? (probe.usableAt = performance.now()) : watchFor(selector)));
}

probe.fetchedBytes = () =>
  ["navigation", "resource"]
    .flatMap((type) => performance.getEntriesByType(type))
    .reduce((sum, entry) => sum + entry.transferSize, 0);
