// A form with data-api="POST /path" sends its fields as JSON. Empty fields are left out, or null if "nullable".

import { $, call, go, notify, uuid } from "./api.js";

function fields(form) {
  const body = JSON.parse(form.dataset.body ?? "{}");
  if ("requestId" in body) body.requestId = form.dataset.requestId ??= uuid();
  for (const field of form.querySelectorAll("[name]")) {
    if (field.type === "checkbox") body[field.name] = field.checked;
    else if (field.value.trim()) body[field.name] = field.type === "number" ? field.valueAsNumber : field.value;
    else if (field.dataset.kind === "nullable") body[field.name] = null;
  }
  return Object.keys(body).length ? body : undefined;
}

// Each select is named "source>target", with nothing for the user. Edges that the form does not show stay.
function policy(form) {
  const { revision, edges } = JSON.parse(form.dataset.policy);
  const postures = new Map(edges.map((edge) => [`${edge.sourceId ?? ""}>${edge.targetId ?? ""}`, edge.posture]));
  for (const select of form.querySelectorAll("select")) postures.set(select.name, select.value);
  const end = (name, id) => ({ [`${name}Kind`]: id ? "agent" : "user", [`${name}Id`]: id || null });
  const edge = ([pair, posture]) => ({ ...end("source", pair.split(">")[0]), ...end("target", pair.split(">")[1]), posture });
  const chosen = [...postures].filter(([, posture]) => posture).map(edge);
  return { expectedRevision: revision, edges: chosen, inspectHeld: form.elements.inspectHeld.checked };
}

// Whoever signs in next must not find them.
function forgetDrafts() {
  sessionStorage.clear();
  indexedDB.deleteDatabase("turnlog");
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const { api, confirm: question, then, show, done } = form.dataset;
  if (!api) return;
  event.preventDefault();
  if (question && !confirm(question)) return;
  const button = $("button", form);
  button.disabled = true;
  notify();
  try {
    const response = await call(...api.split(" "), form.dataset.policy ? policy(form) : fields(form));
    if (then === "/login") forgetDrafts();
    if (show) $("output", form).textContent = (await response.json())[show];
    else if (then !== "stay") go(then, done);
  } catch (error) {
    if (error.code === "conversation_conflict") go("", error.message);
    else notify(error.message);
  }
  button.disabled = false;
});
