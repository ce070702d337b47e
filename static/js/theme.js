// Runs before the first paint, so that a dark page never flashes white.
{
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => {
    root.dataset.bsTheme = localStorage.theme ?? (system.matches ? "dark" : "light");
    dispatchEvent(new Event("themechange"));
  };
  apply();
  system.addEventListener("change", apply);
  addEventListener("click", ({ target }) => {
    if (!target.closest("[data-switch-theme]")) return;
    localStorage.theme = root.dataset.bsTheme === "dark" ? "light" : "dark";
    apply();
  });
}
