// Turns log lines into elements. Text only ever becomes text nodes, and colours are set through
// the style object, which the content security policy allows.

import { AnsiUp } from "../vendor/ansi_up-6.0.6/ansi_up.js";

const STAMP_LENGTH = "2027-01-02T07:00:55.515016577Z".length;
const RANK_COLOURS = ["blue", "green", "magenta", "cyan", "yellow"];
const COLOUR_CODES = /\x1b\[[\d;]*m/g;

const clock = new Intl.DateTimeFormat("sv", {
  year: "numeric", month: "2-digit", day: "2-digit",
  hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3,
});

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// The sixteen named colours follow the theme.
function cssColour({ class_name: name, rgb }) {
  return name === "truecolor" ? `rgb(${rgb})` : `var(--ansi-${name.split("-").at(-1)})`;
}

// One for each rank, since a colour lasts from line to line.
class Painter extends AnsiUp {
  paint(text, target) {
    this.target = target;
    this.ansi_to_html(text);
    this._buffer = ""; // a torn escape code must not swallow the next line
  }

  transform_to_html({ text, fg, bg, bold, faint, italic, underline }) {
    const isPlain = !(fg || bg || bold || faint || italic || underline);
    const node = isPlain ? text : element("span", "", text);
    if (fg) node.style.color = cssColour(fg);
    if (bg) node.style.background = `color-mix(in srgb, ${cssColour(bg)} 25%, transparent)`;
    if (bold) node.style.fontWeight = "bold";
    if (faint) node.style.opacity = 0.7;
    if (italic) node.style.fontStyle = "italic";
    if (underline) node.style.textDecoration = "underline";
    this.target.append(node);
  }

  process_hyperlink({ text }) {
    this.target.append(text);
  }
}

// Of a bar that redraws itself, only the last state stays, in the colours set until then.
function collapse(text) {
  if (!text.includes("\r")) return text;
  const states = text.split("\r");
  const last = states.findLastIndex((state) => state.replace(/\x1b\[[\d;?]*[A-Za-z]/g, "").trim());
  return states.map((state, index) => (index === last ? state : (state.match(COLOUR_CODES) ?? []).join(""))).join("");
}

export class LineMaker {
  #painters = new Map();
  rankWidth = 0;

  make({ line, isLabelled }) {
    const time = element("time", "", clock.format(Date.parse(line.slice(0, STAMP_LENGTH))).replace(",", "."));
    const row = element("div", "", time);
    let text = line.slice(STAMP_LENGTH + 1);
    let rank = "";
    if (isLabelled) {
      rank = text.slice(1, text.indexOf("] "));
      text = text.slice(rank.length + "[] ".length);
      row.append(this.#label(rank));
    }
    const body = element("span", text.startsWith("[GPUDeck] ") ? "log-text log-note" : "log-text");
    if (!this.#painters.has(rank)) this.#painters.set(rank, new Painter());
    this.#painters.get(rank).paint(collapse(text), body);
    row.append(body);
    return row;
  }

  #label(rank) {
    const label = element("span", "log-rank", rank);
    const number = [...rank].reduce((sum, letter) => sum + letter.charCodeAt(0), 0);
    label.style.setProperty("--rank-colour", `var(--ansi-${RANK_COLOURS[number % RANK_COLOURS.length]})`);
    this.rankWidth = Math.max(this.rankWidth, rank.length);
    return label;
  }
}

// The first match in each piece of a row's text.
export function* matches(row, sought) {
  const pieces = document.createTreeWalker(row.lastChild, NodeFilter.SHOW_TEXT);
  while (pieces.nextNode()) {
    const node = pieces.currentNode;
    const start = node.data.toLowerCase().indexOf(sought.toLowerCase());
    if (start < 0) continue;
    yield new StaticRange({ startContainer: node, startOffset: start, endContainer: node, endOffset: start + sought.length });
  }
}
