import "./copy.js";
import "./drafts.js";
import "./elapsed-time.js";
import "./filters.js";
import "./live.js";
import "./search.js";
import { toast } from "./toast.js";

// A form is sent once, and says that it is on its way.
addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post") return;
  if (event.target.querySelector(".btn-loading")) event.preventDefault();
  event.submitter?.classList.add("btn-loading");
});
addEventListener("pageshow", () => {
  for (const button of document.querySelectorAll(".btn-loading")) button.classList.remove("btn-loading");
});

// htmx drops a reply that failed, which would leave the reader with the old content and no word.
addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const said = new DOMParser().parseFromString(xhr.responseText, "text/html").querySelector("#error .empty-subtitle");
  toast(said?.textContent ?? `GPUDeck answered with the error ${xhr.status}. Try again in a moment.`);
});
addEventListener("htmx:sendError", () => toast("GPUDeck cannot be reached. Try again in a moment."));

document.getElementById("go-back")?.addEventListener("click", () => history.back());
document.querySelector("[aria-invalid]")?.focus();
