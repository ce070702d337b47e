// <job-timing> starts in the browser's time zone, and makes the form's button say what it will do.

customElements.define("job-timing", class extends HTMLElement {
  connectedCallback() {
    const [cron, zone] = this.querySelectorAll("input");
    const button = cron.form.querySelector("[data-scheduled]");
    const once = button.dataset.once;
    const relabel = () => { button.textContent = cron.value.trim() ? button.dataset.scheduled : once; };
    if (!cron.value && zone.value === "UTC") zone.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
    cron.addEventListener("input", relabel);
    relabel();
  }
});
