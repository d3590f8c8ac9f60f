// The list of conversations: tick some, then pin, archive or delete them.

import { $, call, go, notify } from "./api.js";
import "./page.js";
import { confirmRemoval, outcome } from "./removal.js";

const form = $("#ticking");
const boxes = (state = "") => [...form.querySelectorAll(`.list input${state}`)];

function showTicked() {
  const count = boxes(":checked").length;
  Object.assign($("#all"), { checked: count === boxes().length, indeterminate: count > 0 && count < boxes().length });
  $("#ticked").textContent = count ? `${count} ticked` : "";
  $("fieldset", form).disabled = !count;
}

async function erase(ids) {
  const path = `${form.dataset.path}/erase`;
  const chosen = await confirmRemoval(path, "Delete", { ids });
  if (chosen) return outcome(await (await call("POST", path, { ids, ...chosen })).json());
}

async function mark(ids, { marks, done }) {
  await call("PATCH", form.dataset.path, { ids, ...JSON.parse(marks) });
  return `${done} ${ids.length} conversation${ids.length > 1 ? "s" : ""}.`;
}

if ($("#all")) showTicked(); // some may have been ticked before this script came

form?.addEventListener("change", ({ target }) => {
  if (target.id === "all") for (const box of boxes()) box.checked = target.checked;
  showTicked();
});

form?.addEventListener("click", async ({ target }) => {
  if (!target.matches("button")) return;
  const ids = boxes(":checked").map((box) => box.value);
  $("fieldset", form).disabled = true;
  try {
    const done = await (target.dataset.marks ? mark(ids, target.dataset) : erase(ids));
    if (done) return go("", done);
  } catch (error) {
    notify(error.message);
  }
  showTicked();
  target.focus();
});
