import "./elapsed-time.js";
import "./live.js";

// A form is sent once, and says that it is on its way.
addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post") return;
  if (event.target.querySelector(".btn-loading")) event.preventDefault();
  event.submitter?.classList.add("btn-loading");
});
addEventListener("pageshow", () => {
  for (const button of document.querySelectorAll(".btn-loading")) button.classList.remove("btn-loading");
});

document.querySelector("[aria-invalid]")?.focus();
