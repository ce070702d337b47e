// A link or form with `data-filters="<a list's path>"` gets the filters that this tab last had there.

const keyOf = (path) => `filters ${path}`;

addEventListener("pagehide", () => {
  if (document.querySelector("main [role=search]")) sessionStorage.setItem(keyOf(location.pathname), location.search);
});

function restore() {
  for (const element of document.querySelectorAll("[data-filters]")) {
    const name = element.matches("form") ? "action" : "href";
    const [path] = element.getAttribute(name).split("?");
    element.setAttribute(name, path + (sessionStorage.getItem(keyOf(element.dataset.filters)) ?? ""));
  }
}
for (const name of ["pageshow", "htmx:afterSwap", "htmx:oobAfterSwap"]) addEventListener(name, restore);

// Filters that are not set stay out of the address.
addEventListener("htmx:configRequest", ({ detail: { elt, formData } }) => {
  if (!elt.matches("[role=search]")) return;
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});
