// What was typed and not saved outlives a page's own reload, also where somebody else has changed the same form.

import { $ } from "./api.js";

const forms = () => [...document.querySelectorAll("form[data-api]:has([name])")];
export const keyOf = (form) => form.getAttribute("id") ?? form.dataset.api;
const fieldsOf = (form) => [...form.querySelectorAll("[name]")];
const nameOf = (field) => (field.type === "checkbox" ? `${field.name}=${field.value}` : field.name); // boxes may share a name
const property = (field) => (field.type === "checkbox" ? "checked" : "value");

function served(field) {
  if (field.options) return ($("[selected]", field) ?? field.options[0])?.value;
  return field.type === "checkbox" ? field.defaultChecked : field.defaultValue.replace(/\r\n?/g, "\n");
}

function described(field) {
  const label = [...field.labels[0].childNodes].find((node) => node instanceof Text).data;
  const value = field.type === "checkbox" ? (field.checked ? "on" : "off") : (field.selectedOptions?.[0].text ?? field.value);
  return `${label}: ${value || "(empty)"}`;
}

// Call it just before the page loads again. The form that was sent is kept only if it was `refused`.
export function keepEdits(sent, refused = false) {
  const kept = {};
  for (const form of forms()) {
    const fields = Object.fromEntries(fieldsOf(form).map((field) => [nameOf(field), { was: served(field), mine: field[property(field)] }]));
    const isEdited = Object.values(fields).some(({ was, mine }) => was !== mine);
    if (form === sent ? refused : isEdited) kept[keyOf(form)] = { fields, refused: form === sent };
  }
  sessionStorage.setItem("edits", JSON.stringify(kept));
}

// A field that the person changed keeps their value. The others show what is saved now.
function restore(form, { fields, refused }) {
  const theirs = [];
  for (const field of fieldsOf(form).filter((field) => nameOf(field) in fields)) {
    const { was, mine } = fields[nameOf(field)];
    if (served(field) !== was) theirs.push(described(field));
    if (mine !== was) field[property(field)] = mine;
  }
  form.closest("details")?.setAttribute("open", "");
  if (!refused && !theirs.length) return;
  const lines = ["Not saved: this was changed elsewhere meanwhile. Your edits are kept below. Check them, then save again."];
  if (theirs.length) lines.push("", "Changed elsewhere to:", ...theirs);
  const problem = Object.assign(document.createElement("p"), { className: "problem", role: "alert", tabIndex: -1, textContent: lines.join("\n") });
  form.before(problem);
  problem.focus();
}

const kept = JSON.parse(sessionStorage.getItem("edits") ?? "{}");
sessionStorage.removeItem("edits");
for (const form of forms()) if (keyOf(form) in kept) restore(form, kept[keyOf(form)]);
