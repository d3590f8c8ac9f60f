// Before something is destroyed: the daemon's own account of what goes and what stays.

import { call } from "./api.js";

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function listed(heading, lines) {
  return lines.length ? [element("h3", {}, heading), element("ul", {}, ...lines.map((line) => element("li", {}, line)))] : [];
}

// The answer is what else the person chose to erase, such as {uploads: true}, or null if they declined.
export async function confirmRemoval(path, label, query = {}) {
  const { question, goes, stays, choices } = await (await call("GET", `${path}/removal?${new URLSearchParams(query)}`)).json();
  const boxes = choices.map(({ name }) => element("input", { type: "checkbox", name }));
  const form = element(
    "form",
    { method: "dialog" },
    element("h2", {}, question),
    ...listed("This goes:", goes),
    ...listed("This stays:", stays),
    ...choices.map((choice, index) => element("label", { className: "check" }, boxes[index], choice.question)),
    element("p", { className: "row" }, element("button", { autofocus: true }, "Cancel"), element("button", { className: "danger", value: "yes" }, label)),
  );
  const dialog = document.body.appendChild(element("dialog", { ariaLabel: question }, form));
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  dialog.remove();
  return dialog.returnValue === "yes" ? Object.fromEntries(boxes.map((box) => [box.name, box.checked])) : null;
}

export function outcome({ gone, stays }) {
  return gone ? `This went: ${gone.join("; ")}. This stays: ${stays.join("; ")}.` : "";
}
