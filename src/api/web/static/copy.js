// The button on a block of code.

import { $, notify } from "./api.js";

async function copy(code) {
  // Without the last line's end, a shell waits before it runs what is pasted.
  if (navigator.clipboard) return navigator.clipboard.writeText(code.textContent.replace(/\n$/, ""));
  // A page that came over plain HTTP from another machine has only the older way.
  getSelection().selectAllChildren(code);
  if (!document.execCommand("copy")) throw new Error("refused");
}

document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  try {
    await copy($("code", target.parentElement));
    target.ariaLabel = "Copied";
    setTimeout(() => (target.ariaLabel = "Copy the code"), 2000);
  } catch {
    notify("The browser refused to copy. Select the code and copy it yourself.");
  }
});
