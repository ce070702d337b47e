// A line of code with a button that copies it.

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("copy-text button");
  if (!button) return;
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  if (!navigator.clipboard) return; // plain HTTP, where the reader copies the selection
  await navigator.clipboard.writeText(code.textContent);
  button.querySelector("span").textContent = "Copied";
});
