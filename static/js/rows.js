// <form-rows> holds rows of inputs, and always ends in an empty one.

customElements.define("form-rows", class extends HTMLElement {
  constructor() {
    super();
    this.addEventListener("input", () => this.#keepSpareRow());
    this.addEventListener("click", ({ target }) => {
      const row = target.closest("[data-remove]")?.parentElement;
      if (!row?.nextElementSibling) return;
      row.nextElementSibling.firstElementChild.focus();
      row.remove();
      this.dispatchEvent(new Event("input", { bubbles: true }));
    });
  }

  #keepSpareRow() {
    const inputs = (row) => [...row.querySelectorAll("[name]")];
    if (!inputs(this.lastElementChild).some((input) => input.value)) return;
    const spare = this.appendChild(this.lastElementChild.cloneNode(true));
    for (const input of inputs(spare)) input.value = "";
  }
});
