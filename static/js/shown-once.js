// A link or a token that the server will not show again.

customElements.define("shown-once", class extends HTMLElement {
  connectedCallback() {
    history.replaceState(null, "", this.getAttribute("address"));
    const field = this.querySelector("input");
    field.addEventListener("focus", () => field.select());
  }
});
