// Chosen files land in the text box, where they can be read and corrected before anything is sent.
const LARGEST = 2_000_000;

document.querySelector("[data-into]")?.addEventListener("change", async ({ target: picker }) => {
  const files = [...picker.files];
  const tooLarge = files.find((file) => file.size > LARGEST);
  picker.setCustomValidity(tooLarge ? `${tooLarge.name} is larger than 2 MB.` : "");
  if (!files.length || !picker.reportValidity()) return;
  const box = document.getElementById(picker.dataset.into);
  box.value = (await Promise.all(files.map((file) => file.text()))).join("\n---\n");
  box.dispatchEvent(new Event("input", { bubbles: true }));
});
