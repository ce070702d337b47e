// Draws one cell for each card on a canvas. `cells` comes from nodes/fleet_map.py.

import { colourOf } from "./palette.js";

const HEADING = 26;
const GROUP_GAP = 14;
const TIP_DELAY_MS = 50;
// The largest of these that keeps the map within its height is used.
const SIZES = [
  { cell: 38, gap: 4, margin: 22, label: 19 },
  { cell: 30, gap: 3, margin: 18, label: 18 },
  { cell: 24, gap: 3, margin: 16, label: 18 },
  { cell: 17, gap: 2, margin: 12, label: 17 },
  { cell: 13, gap: 2, margin: 8, label: 0 },
  { cell: 9, gap: 1, margin: 5, label: 0 },
  { cell: 7, gap: 1, margin: 4, label: 0 },
  { cell: 6, gap: 1, margin: 4, label: 0 },
];
const TALLEST = 600;
const CELLS_PER_ROW = 4;

/** Flows nodes into groups, and groups into the width. */
function layOut(groups, width, size, measure) {
  const { cell, gap, margin, label } = size;
  const pitch = cell + gap;
  const blockWidth = CELLS_PER_ROW * pitch - gap;
  const perRow = Math.max(Math.floor((width + margin) / (blockWidth + margin)), 1);
  const headings = [];
  const blocks = [];
  let left = 0;
  let top = 0;
  let bottom = 0;
  for (const [title, nodes] of groups) {
    const cards = nodes.reduce((sum, [, cells]) => sum + cells.length, 0).toLocaleString("en");
    const span = Math.min(nodes.length, perRow);
    const groupWidth = Math.max(span * (blockWidth + margin) - margin, measure(`${title}  ${cards}`));
    if (left && left + groupWidth > width) [left, top] = [0, bottom + GROUP_GAP];
    headings.push({ title, cards, x: left, y: top });
    let y = top + HEADING;
    for (let first = 0; first < nodes.length; first += span) {
      const row = nodes.slice(first, first + span).map(([name, cells], n) => ({
        name, cells, y, x: left + n * (blockWidth + margin),
        height: Math.ceil(cells.length / CELLS_PER_ROW) * pitch - gap + label,
      }));
      blocks.push(...row);
      y += Math.max(...row.map((block) => block.height)) + margin;
    }
    bottom = Math.max(bottom, y - margin);
    left += groupWidth + margin + GROUP_GAP;
  }
  return { ...size, pitch, blockWidth, headings, blocks, height: bottom };
}

function painter({ scale, legend }) {
  if (legend) {
    const colours = legend.map((entry) => colourOf(entry.colour));
    return (value) => colours[value];
  }
  const [low, high] = ["low", "high"].map((end) => colourOf(`${scale.name} ${end}`));
  const steps = Array.from({ length: 21 }, (_, n) => `color-mix(in oklab, ${high} ${5 * n}%, ${low})`);
  return (value) => steps[Math.round(20 * Math.min(Math.max((value - scale.low) / (scale.high - scale.low), 0), 1))];
}

class FleetMap extends HTMLElement {
  static observedAttributes = ["cells"];

  // In a shadow root, so that a live update changes the attribute and leaves the canvas alone.
  #link = this.attachShadow({ mode: "open" }).appendChild(document.createElement("a"));
  #canvas = this.#link.appendChild(document.createElement("canvas"));
  #ring = this.shadowRoot.appendChild(Object.assign(document.createElement("div"), { part: "ring", hidden: true }));
  #resizes = new ResizeObserver(() => this.clientWidth !== this.#width && this.#draw());
  #width;
  #layout;
  #hovered;
  #asking;

  connectedCallback() {
    this.#canvas.style.display = "block";
    this.#link.tabIndex = -1;
    this.#resizes.observe(this);
    addEventListener("themechange", this.#draw);
    document.fonts.ready.then(this.#draw);
    this.onpointermove = this.onpointerdown = (event) => this.#hover(this.#cardAt(event), event);
    this.onpointerleave = () => this.#hover();
  }

  disconnectedCallback() {
    this.#resizes.disconnect();
    removeEventListener("themechange", this.#draw);
    this.#hover();
  }

  attributeChangedCallback() {
    if (this.#layout) this.#draw();
    if (this.#hovered) this.#describe(this.#hovered);
  }

  /** The middle of a card's cell, within this element. */
  centreOf(name, position) {
    const block = this.#layout.blocks.find((each) => each.name === name);
    const [x, y] = this.#corner(block, position);
    return { x: x + this.#layout.cell / 2, y: y + this.#layout.cell / 2 };
  }

  #corner(block, position) {
    const { pitch } = this.#layout;
    return [block.x + (position % CELLS_PER_ROW) * pitch, block.y + Math.floor(position / CELLS_PER_ROW) * pitch];
  }

  #draw = () => {
    const map = JSON.parse(this.getAttribute("cells"));
    const { color, fontFamily } = getComputedStyle(this);
    const context = this.#canvas.getContext("2d");
    const headingFont = `600 12.5px ${fontFamily}`;
    const measure = (text) => context.measureText(text).width;
    context.font = headingFont;
    this.#width = this.clientWidth;
    for (const size of SIZES) {
      this.#layout = layOut(map.groups, this.#width, size, measure);
      if (this.#layout.height <= TALLEST) break;
    }
    const { cell, label, height, blockWidth, headings, blocks } = this.#layout;
    Object.assign(this.#canvas, { width: this.#width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(this.#canvas.style, { width: `${this.#width}px`, height: `${height}px` });
    context.scale(devicePixelRatio, devicePixelRatio);

    const faint = colourOf("caption");
    context.font = headingFont;
    for (const { title, cards, x, y } of headings) {
      context.fillStyle = color;
      context.fillText(title, x, y + 16);
      context.fillStyle = faint;
      context.fillText(cards, x + measure(`${title}  `), y + 16);
    }
    context.font = `11px ${fontFamily}`;
    for (const { name, x, y, height } of label ? blocks : []) {
      let text = name; // names in one pool differ at the end
      while (measure(text) > blockWidth + 8) text = `…${text.slice(2)}`;
      context.fillText(text, x, y + height - 3);
    }

    const paint = painter(map);
    const paths = new Map(); // one fill for each colour is far quicker than one for each card
    for (const block of blocks) {
      block.cells.forEach((value, position) => {
        const colour = value === null ? null : paint(value);
        if (!paths.has(colour)) paths.set(colour, new Path2D());
        const [x, y] = this.#corner(block, position);
        const inset = value === null ? 0.5 : 0;
        paths.get(colour).roundRect(x + inset, y + inset, cell - 2 * inset, cell - 2 * inset, Math.floor(cell / 7));
      });
    }
    context.strokeStyle = colourOf("no-data");
    for (const [colour, path] of paths) {
      if (colour) context.fillStyle = colour;
      context[colour ? "fill" : "stroke"](path);
    }
  };

  #cardAt({ clientX, clientY }) {
    const frame = this.getBoundingClientRect();
    const [x, y] = [clientX - frame.left, clientY - frame.top];
    const { blocks, blockWidth, pitch } = this.#layout;
    const block = blocks.find((b) => x >= b.x && x < b.x + blockWidth && y >= b.y && y < b.y + b.height);
    if (!block) return undefined;
    const under = Math.floor((y - block.y) / pitch) * CELLS_PER_ROW + Math.floor((x - block.x) / pitch);
    const position = Math.min(under, block.cells.length - 1);
    const page = `${this.getAttribute("base")}${block.name}/`;
    return { page, tip: `${page}cards/${position}/`, centre: this.centreOf(block.name, position) };
  }

  #hover(card, event) {
    const tip = document.getElementById("card-tip");
    this.#ring.hidden = !card;
    if (card) {
      this.#link.href = card.page;
      const { centre: { x, y } } = card;
      Object.assign(this.#ring.style, { left: `${x}px`, top: `${y}px`, width: `${this.#layout.cell}px` });
      const [flipX, flipY] = [event.clientX > innerWidth - 360, event.clientY > innerHeight - 220];
      tip.style.left = `${event.clientX + (flipX ? -14 : 14)}px`;
      tip.style.top = `${event.clientY + (flipY ? -14 : 14)}px`;
      tip.style.translate = `${flipX ? -100 : 0}% ${flipY ? -100 : 0}%`;
    } else {
      this.#link.removeAttribute("href");
      tip.hidden = true;
    }
    if (card?.tip === this.#hovered) return;
    this.#hovered = card?.tip;
    clearTimeout(this.#asking);
    if (card) this.#asking = setTimeout(() => this.#describe(card.tip), TIP_DELAY_MS);
  }

  async #describe(address) {
    const reply = await fetch(address, { redirect: "error" }).catch(() => null);
    const html = reply?.ok ? await reply.text() : "";
    if (address !== this.#hovered) return;
    Object.assign(document.getElementById("card-tip"), { innerHTML: html, hidden: !html });
  }
}

customElements.define("fleet-map", FleetMap);
