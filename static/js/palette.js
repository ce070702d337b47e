// Canvases take their colours from the style sheet, so that both themes follow.

/** The current colour of one of the classes that set `--colour`. */
export function colourOf(name) {
  const probe = document.body.appendChild(Object.assign(document.createElement("i"), { className: `swatch ${name}` }));
  const colour = getComputedStyle(probe).color;
  probe.remove();
  return colour;
}
