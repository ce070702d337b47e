// <resource-presets> holds buttons that fill in its form. The one that matches shows as pressed.

customElements.define("resource-presets", class extends HTMLElement {
  #gone = new AbortController();

  connectedCallback() {
    const form = this.closest("form");
    const settings = (button) => Object.entries(JSON.parse(button.dataset.resources))
      .map(([name, value]) => [form.elements[name], String(value ?? "")])
      .filter(([input]) => input);
    const mark = () => {
      for (const button of this.children) {
        button.ariaPressed = settings(button).every(([input, value]) => input.value === value);
      }
    };
    for (const button of this.children) {
      button.addEventListener("click", () => {
        for (const [input, value] of settings(button)) input.value = value;
        this.dispatchEvent(new Event("input", { bubbles: true }));
      });
    }
    form.addEventListener("input", mark, { signal: this.#gone.signal });
    mark();
  }

  disconnectedCallback() {
    this.#gone.abort();
  }
});
