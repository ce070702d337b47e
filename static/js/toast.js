const element = document.getElementById("toast");
let timer;

/** Says something briefly, at the foot of the window. */
export function toast(text, seconds = 6) {
  element.showPopover();
  element.textContent = text;
  clearTimeout(timer);
  timer = setTimeout(() => element.hidePopover(), seconds * 1000);
}
