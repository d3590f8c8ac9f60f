// A form with data-api="POST /path" sends its fields as JSON. Empty fields are left out, or null if "nullable".
// If its button is "danger", the person first sees what would go.

import { $, call, go, notify, uuid } from "./api.js";
import { keepEdits, keyOf } from "./edits.js";
import { confirmRemoval, outcome } from "./removal.js";
import { SETTLE_MS } from "./steady.js";

const STALE = ["agent_conflict", "note_conflict", "policy_conflict", "title_conflict"];

// Nothing stands for the default, and "none" for an empty list.
function patterns(text) {
  const found = text.split(/[\s,]+/).filter(Boolean);
  return found.length ? found.filter((pattern) => pattern.toLowerCase() !== "none") : null;
}

function fields(form) {
  const body = JSON.parse(form.dataset.body ?? "{}");
  if ("requestId" in body) body.requestId = form.dataset.requestId ??= uuid();
  for (const field of form.querySelectorAll("[name]")) {
    const [name, group] = field.name.split(".").reverse(); // as in "limits.steps"
    const within = group ? (body[group] ??= {}) : body;
    if (field.type === "checkbox") within[name] = field.checked;
    else if (field.dataset.kind === "patterns") within[name] = patterns(field.value);
    else if (field.type === "datetime-local" && field.value) within[name] = new Date(field.value).getTime();
    else if (field.value.trim()) within[name] = field.type === "number" ? field.valueAsNumber : field.value;
    else if (field.dataset.kind === "nullable") within[name] = null;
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
  const { inspectHeld, secondPerson } = form.elements;
  return { expectedRevision: revision, edges: chosen, inspectHeld: inspectHeld.checked, secondPerson: secondPerson.checked };
}

// A DELETE has no body, so its choices go in the query.
function send(method, path, body, chosen) {
  if (!chosen) return call(method, path, body);
  return method === "DELETE" ? call(method, `${path}?${new URLSearchParams(chosen)}`) : call(method, path, { ...body, ...chosen });
}

// Whoever signs in next must not find them.
function forgetDrafts() {
  sessionStorage.clear();
  indexedDB.deleteDatabase("turnlog");
}

// True if the page is now on its way out.
async function submit(form, button) {
  const { api, then, show, done } = form.dataset;
  const [method, path] = api.split(" ");
  const destroys = button.matches(".danger");
  const chosen = destroys ? await confirmRemoval(path, button.textContent) : undefined;
  if (chosen === null) return false;
  const response = await send(method, path, form.dataset.policy ? policy(form) : fields(form), chosen);
  if (show || then === "stay") {
    form.reset();
    if (show) $("output", form).textContent = (await response.json())[show];
    await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
    return false;
  }
  const text = destroys ? outcome(await response.json()) : done;
  if (then === "/login") forgetDrafts();
  else keepEdits(form);
  if ($(":focus-visible", form)) sessionStorage.setItem("place", keyOf(form));
  go(then, text);
  return true;
}

// The same, for a refusal.
function refused(form, error) {
  if (STALE.includes(error.code)) {
    keepEdits(form, true);
    go(form.dataset.then);
  } else if (error.code === "conversation_conflict") {
    go("", error.message);
  } else {
    notify(error.message);
    return false;
  }
  return true;
}

// A form is busy until its answer is on the screen. Disabling its button would lose the focus.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.api) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  notify();
  const isLeaving = await submit(form, $("button", form)).catch((error) => refused(form, error));
  if (!isLeaving) form.ariaBusy = null;
});

// The keyboard goes on from the form that it sent, and not from its button, which a held key would press again.
function regainPlace() {
  const key = sessionStorage.getItem("place");
  sessionStorage.removeItem("place");
  const form = [...document.querySelectorAll("form[data-api]")].find((one) => keyOf(one) === key);
  if (!form || document.activeElement !== document.body) return;
  Object.assign(form.closest("details") ?? form, { tabIndex: -1 }).focus();
}
regainPlace();

// Back may bring a page as it was left.
addEventListener("pageshow", ({ persisted }) => persisted && $("form[aria-busy]") && location.reload());
