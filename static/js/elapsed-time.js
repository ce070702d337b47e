// <elapsed-time since="…"> counts up. Its text is in a shadow root, out of a live update's way.

const UNITS = [["d", 86400], ["h", 3600], ["m", 60], ["s", 1]];

function format(seconds) {
  const index = UNITS.findIndex(([, size]) => seconds >= size);
  if (index < 0 || index === UNITS.length - 1) return `${Math.max(seconds, 0)}s`;
  const [[unit, size], [smallUnit, smallSize]] = UNITS.slice(index);
  return `${Math.floor(seconds / size)}${unit} ${Math.floor((seconds % size) / smallSize)}${smallUnit}`;
}

class ElapsedTime extends HTMLElement {
  static observedAttributes = ["since"];
  #text = this.attachShadow({ mode: "open" });

  attributeChangedCallback() {
    this.tick();
  }

  tick() {
    this.#text.textContent = format(Math.floor((Date.now() - Date.parse(this.getAttribute("since"))) / 1000));
  }
}

customElements.define("elapsed-time", ElapsedTime);
setInterval(() => document.querySelectorAll("elapsed-time").forEach((each) => each.tick()), 1000);
