// <log-viewer> shows the end of a job's log. It holds a bounded number of lines, however many come.

import { LineMaker, matches } from "./log-lines.js";
import { followLog } from "./log-socket.js";

const SHORT_LINES = 8; // a log that has ended with no more gets a smaller window
const MOST_LINES = 5000;
const MOST_CHARACTERS = 2_000_000;
const LINES_PER_FRAME = 1000;
const LINES_PER_BLOCK = 50; // logs.css has the height of as many
const FLOOD_REST_MS = 300;
const TYPING_MS = 250;
const SERVER_CHOICES = ["pod", "container", "previous", "tail", "since", "search"];

// The newest items that fit the limits.
class Recent {
  items = [];
  #characters = 0;

  // Returns those that no longer fit.
  add(items) {
    this.items = this.items.concat(items);
    for (const { line } of items) this.#characters += line.length;
    let count = 0;
    while (this.items.length - count > MOST_LINES || this.#characters > MOST_CHARACTERS) {
      this.#characters -= this.items[count++].line.length;
    }
    return this.items.splice(0, count);
  }

  take(count) {
    const taken = this.items.splice(0, count);
    for (const { line } of taken) this.#characters -= line.length;
    return taken;
  }
}

class LogViewer extends HTMLElement {
  #form = this.querySelector("form");
  #fields = this.#form.elements;
  #screen = this.querySelector(".log-screen");
  #rows = this.querySelector(".log-lines");
  #jump = this.querySelector(".log-jump");
  #isPaused = false;
  #isAtEnd = true;
  #endTop = 0;
  #restUntil = 0;
  #stop; #typing; #frame; #header; #maker; #waiting; #shown; #received; #unseen; #search;

  connectedCallback() {
    this.#form.addEventListener("submit", (event) => event.preventDefault());
    this.#form.addEventListener("input", ({ target }) => {
      if (!SERVER_CHOICES.includes(target.name)) return this.#schedule();
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => this.#start(), target.name === "search" ? TYPING_MS : 0);
    });
    this.#fields.pause.addEventListener("click", () => this.#pause(!this.#isPaused));
    this.#jump.addEventListener("click", () => {
      if (this.#hasSelection()) getSelection().removeAllRanges();
      this.#screen.scrollTop = this.#screen.scrollHeight;
      this.#pause(false);
    });
    this.#screen.addEventListener("scroll", () => this.#schedule());
    const resizing = new ResizeObserver(() => this.#schedule());
    for (const each of [this.#screen, this.#rows]) resizing.observe(each);
    document.addEventListener("selectionchange", () => this.#schedule());
    this.#start();
  }

  #start() {
    this.#search = this.#fields.search.value.trim();
    this.#fields.tail.disabled = Boolean(this.#search);
    this.#stop?.();
    this.#header = null;
    this.#maker = new LineMaker();
    this.#waiting = new Recent();
    this.#received = this.#unseen = 0;
    this.#isAtEnd = true;
    this.#clear();
    this.#pause(false);
    this.#stop = followLog(this.getAttribute("socket"), this.#query(SERVER_CHOICES), {
      onMessage: (header, lines) => this.#receive(header, lines),
      onBreak: () => this.#receive({ ...this.#header, isBroken: true, choices: null }, []),
    });
  }

  #query(names) {
    const chosen = [...new FormData(this.#form)];
    return new URLSearchParams(chosen.filter(([name, value]) => value && names.includes(name)));
  }

  #clear() {
    this.#shown = new Recent();
    this.#rows.replaceChildren();
    this.#endTop = 0;
  }

  #pause(isPaused) {
    this.#isPaused = isPaused;
    this.#fields.pause.ariaPressed = isPaused;
    this.#schedule();
  }

  #receive(header, lines) {
    this.#header = header;
    this.#received += lines.length;
    this.#unseen += lines.length;
    this.#waiting.add(lines.slice(-MOST_LINES).map((line) => ({ line, isLabelled: header.isLabelled })));
    if (header.choices) {
      offer(this.#fields.pod, header.choices.pods);
      offer(this.#fields.container, header.choices.containers);
      this.#fields.container.hidden = this.#fields.container.length <= 2;
    }
    this.#schedule();
  }

  #schedule() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      this.#draw();
    });
  }

  #hasSelection() {
    return !getSelection().isCollapsed && this.#rows.contains(getSelection().anchorNode);
  }

  #draw() {
    const screen = this.#screen;
    // Only the reader scrolls up. Wrapping or resizing may also move the end out of sight.
    if (screen.scrollHeight - screen.scrollTop - screen.clientHeight < 4) this.#isAtEnd = true;
    else if (screen.scrollTop < this.#endTop) this.#isAtEnd = false;
    const isFollowing = this.#isAtEnd && !this.#isPaused && !this.#hasSelection();
    if (isFollowing && this.#unseen) this.#append();
    this.#describe(isFollowing);
    if (isFollowing) screen.scrollTop = screen.scrollHeight;
    this.#endTop = screen.scrollTop;
  }

  #append() {
    if (performance.now() < this.#restUntil) return this.#schedule();
    if (this.#unseen > this.#waiting.items.length) {
      this.#clear(); // lines went by unseen, and what is shown must have no hole
      this.#restUntil = performance.now() + FLOOD_REST_MS; // drawing a flood only delays its end
    }
    const items = this.#waiting.take(LINES_PER_FRAME);
    this.#unseen = this.#waiting.items.length;
    for (const item of items) {
      item.row = this.#maker.make(item);
      item.found = this.#search ? [...matches(item.row, this.#search)] : [];
      this.#blockWithRoom().append(item.row);
    }
    for (const { row } of this.#shown.add(items)) (row.nextSibling ? row : row.parentNode).remove();
    this.#rows.style.setProperty("--rank-width", `${this.#maker.rankWidth}ch`);
    CSS.highlights.set("log-match", new Highlight(...this.#shown.items.flatMap(({ found }) => found)));
    if (this.#unseen) this.#schedule();
  }

  #blockWithRoom() {
    const last = this.#rows.lastChild;
    if (last?.childElementCount < LINES_PER_BLOCK) return last;
    return this.#rows.appendChild(Object.assign(document.createElement("div"), { className: "log-block" }));
  }

  #describe(isFollowing) {
    const { isBroken, isCurrent, isOver, notices = [] } = this.#header ?? {};
    const live = isOver ? "Ended" : isCurrent ? "Live" : "Loading…";
    say(this.querySelector(".log-state"), isBroken ? "Reconnecting…" : this.#isPaused ? "Paused" : live);
    this.classList.toggle("is-short", Boolean(isOver && this.#received <= SHORT_LINES && !this.#search));

    const dropped = this.#received - this.#unseen - this.#shown.items.length;
    const earlier = `${dropped.toLocaleString("en")} earlier lines are not shown. Search or download the log to read them.`;
    say(this.querySelector(".log-dropped"), dropped && earlier);

    const isNarrowed = this.#search || this.#fields.since.value;
    const nothing = isNarrowed ? "No line matches. Try other words or a longer time." : isOver ? "Nothing was printed." : "Nothing has been printed yet. Lines appear here as they come.";
    say(this.querySelector(".log-empty"), isCurrent && !this.#received && nothing);

    this.#jump.hidden = isFollowing || (this.#isAtEnd && !this.#unseen);
    say(this.#jump.lastElementChild, this.#unseen ? `${this.#unseen.toLocaleString("en")} new` : "To the end");

    const list = this.querySelector(".log-notices");
    if (list.textContent !== notices.join("")) {
      list.replaceChildren(...notices.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
    }
    this.querySelector("a[download]").search = this.#query(["pod", "container", "previous", "since", "search", "timestamps"]);
  }
}

function say(element, text) {
  element.hidden = !text;
  if (text && element.textContent !== text) element.textContent = text;
}

// Changes only the options that differ, so that an open menu stays as it is.
function offer(select, labels) {
  Object.entries(labels).forEach(([value, label], index) => {
    const option = [...select.options].find((each) => each.value === value) ?? new Option(label, value);
    if (option.text !== label) option.text = label;
    if (!option.isConnected) select.add(option, index + 1);
  });
}

customElements.define("log-viewer", LogViewer);
