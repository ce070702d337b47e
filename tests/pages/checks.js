// Runs in each page of the tour.
{
  const CONTROLS = "a[href], button, input, select, textarea, summary";
  const VENDORED = "#api-reference *"; // Swagger UI
  const MOST_ROUNDS = 20;
  const named = (element) => element.outerHTML.replace(/\s+/g, " ").slice(0, 140);
  const isShown = (element) => element.checkVisibility({ visibilityProperty: true });
  const reached = new Map();
  let scope;
  let rounds = 0;

  // Tab stops once in a group of radio buttons, and the arrow keys do the rest.
  const controls = () => [...scope.querySelectorAll(CONTROLS)]
    .filter((each) => isShown(each) && !each.matches(`:disabled, [type=radio]:not(:checked), ${VENDORED}`));
  const missed = () => controls().filter((each) => !reached.has(each));
  const hasRing = (element) => {
    const { outlineStyle, boxShadow } = getComputedStyle(element);
    return outlineStyle !== "none" || boxShadow !== "none";
  };

  async function violations(theme, runOnly) {
    document.documentElement.dataset.bsTheme = theme;
    const exclude = ["#api-reference", ...(scope === document.body ? [] : ["body > header"])];
    const rules = { region: { enabled: false } }; // slow, and never serious
    const { violations } = await axe.run({ exclude }, { runOnly, rules, resultTypes: ["violations"], preload: false });
    return violations
      .filter(({ impact }) => ["serious", "critical"].includes(impact))
      .flatMap(({ id, nodes }) => nodes.slice(0, 3).map(({ html, any }) => `${id} (${theme}) ${html.slice(0, 140)} ${any[0]?.message ?? ""}`));
  }

  window.checks = {
    isSettled: () => !document.querySelector(".htmx-request, #preview:empty, #api-reference:not(:has(.opblock))")
      && document.querySelector(".log-state")?.textContent !== "Loading…",

    async violations(selector) {
      scope = document.querySelector(selector);
      const stillness = new CSSStyleSheet();
      stillness.replaceSync("* { transition: none !important; scroll-behavior: auto !important; }");
      document.adoptedStyleSheets = [stillness];
      return [...await violations("light"), ...await violations("dark", ["color-contrast", "link-in-text-block"])];
    },

    startTabbing() {
      addEventListener("focusin", ({ target }) => reached.set(target, hasRing(target) || hasRing(target.closest("label") ?? target)));
      scope.tabIndex = -1;
      scope.focus();
      return controls().length;
    },

    // A date takes several stops, and so does whatever scrolls.
    stopsLeft: () => (++rounds < MOST_ROUNDS ? missed().length : 0),

    keyboardFaults() {
      const onlyForMice = [...scope.querySelectorAll(`:not(svg *, ${VENDORED})`)]
        .filter((each) => !each.closest(`${CONTROLS}, label`) && !each.querySelector(CONTROLS))
        .filter((each) => isShown(each) && getComputedStyle(each).cursor === "pointer");
      return [
        ...missed().map((each) => `Tab never reaches ${named(each)}`),
        ...controls().filter((each) => reached.get(each) === false).map((each) => `The focus does not show on ${named(each)}`),
        ...onlyForMice.map((each) => `Only a mouse can press ${named(each)}`),
      ];
    },
  };
}
