// What is typed into a form with `data-draft` stays in this tab until it has been accepted, so that
// it outlives a reload, a detour and an expired session. The attribute names the URL that answers
// a form's entries with that form.

const SENT = "sent draft";
const { user } = document.body.dataset;
const current = () => document.querySelector("form[data-draft]");
const keyOf = (form) => `draft ${user} ${form.getAttribute("action")}`;
const here = location.pathname + location.search;

function save(form) {
  const entries = [...new FormData(form)].filter(([name]) => name !== "csrfmiddlewaretoken");
  sessionStorage.setItem(keyOf(form), JSON.stringify({ at: here, entries }));
}

async function restore(form, draft) {
  // A link that fills in the form, such as Clone, wins over a draft from elsewhere.
  if (!draft || ![draft.at, form.getAttribute("action")].includes(here)) return;
  const values = new FormData();
  for (const entry of draft.entries) values.append(...entry);
  values.append("csrfmiddlewaretoken", form.elements.csrfmiddlewaretoken.value);
  await htmx.ajax("post", form.dataset.draft, { values, target: form, select: "form[data-draft]", swap: "outerHTML" });
  document.getElementById("draft").hidden = current() === form;
}

addEventListener("input", ({ target }) => current()?.contains(target) && save(current()));
addEventListener("submit", ({ target }) => {
  if (target.id === "sign-out") sessionStorage.clear();
  if (target !== current()) return;
  save(target);
  sessionStorage.setItem(SENT, keyOf(target));
});
addEventListener("click", ({ target }) => {
  if (target.closest("[data-discard]")) sessionStorage.removeItem(keyOf(current()));
});

// After a form is sent comes that form again with complaints, the sign-in page, an error, or success.
const sent = sessionStorage.getItem(SENT);
sessionStorage.removeItem(SENT);
// A new, empty form means success too: its page was left before this script had run.
const isNew = current()?.hasAttribute("data-untouched") && performance.getEntriesByType("navigation")[0].type === "navigate";
const isRefused = !user || document.getElementById("error") || (current() && keyOf(current()) === sent && !isNew);
if (sent && !isRefused) sessionStorage.removeItem(sent);
if (current()?.hasAttribute("data-untouched")) {
  // Read now: what is typed while the page loads becomes a draft too, and is in the form already.
  const draft = JSON.parse(sessionStorage.getItem(keyOf(current())));
  addEventListener("load", () => restore(current(), draft));
}
