// A button with `data-copy` copies the text of the element before it.

import { toast } from "./toast.js";

addEventListener("click", async ({ target }) => {
  const source = target.closest("[data-copy]")?.previousElementSibling;
  if (!source) return;
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(source.value ?? source.textContent);
    return toast("Copied", 1.5);
  }
  // Plain HTTP has no clipboard.
  if (source.select) source.select();
  else getSelection().selectAllChildren(source);
  toast("Selected. Press Ctrl+C to copy it.");
});
