// Shows a run as it streams. Finished messages come from the daemon as HTML, so there is one way to render them.

import { $, call, fetchHtml, notify } from "./api.js";
import { join, lines, patiently, rest } from "./connection.js";

const scroller = $("#scroller");
const live = $("#live");
let updating = Promise.resolve();

export function atEnd(change, always = false) {
  const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  change?.();
  if (always || wasAtEnd) scroller.scrollTop = scroller.scrollHeight;
}

// Fetch the messages after the last one shown, one request at a time.
export function catchUp(alsoChange) {
  const fetchNew = async () => {
    const last = [...document.querySelectorAll("#messages .message")].at(-1);
    const url = `${scroller.dataset.thread}?after=${encodeURIComponent(last?.dataset.id ?? "")}`;
    const fresh = $("#messages", await patiently(() => fetchHtml(url)));
    atEnd(() => {
      while (last?.nextElementSibling) last.nextElementSibling.remove(); // what is said after it comes again
      if (fresh.dataset.whole === "true") $("#messages").replaceChildren(...fresh.children);
      else $("#messages").append(...fresh.children);
      if ($("#messages .message")) $("#welcome")?.remove();
      alsoChange?.();
    });
  };
  return (updating = updating.then(fetchNew).catch((error) => notify(error.message)));
}

function activity({ type, name, reason, seconds }) {
  if (type === "retrying" && seconds) return `${reason} Trying again in ${Math.ceil(seconds)} s…`;
  return type === "tool_call" ? `Running ${name}…` : "Working…";
}

// A stream that is cut is joined again. It then repeats the run from its start.
export async function show(response, { runId, onStarted }) {
  const begin = async (started) => {
    if (!runId) await onStarted?.(started);
    runId = started.runId;
  };
  $("#omitted").hidden = true;
  $("#activity").textContent = "Working…";
  try {
    while (!(await showsEnd(response, begin))) {
      if (!runId) throw new Error("The daemon did not answer. Check that it is running, then try again.");
      await rest();
      response = await join(`/api/runs/${runId}/stream`);
    }
    await catchUp(() => live.replaceChildren());
  } finally {
    $("#activity").textContent = "";
  }
}

// Show a stream's frames, and say whether the run's end was among them.
async function showsEnd(response, begin) {
  let text = "";
  for await (const bunch of lines(response)) {
    let finished = false;
    for (const { kind, event, exit, ...started } of bunch.map((line) => JSON.parse(line))) {
      if (exit) return true;
      if (kind === "started") await begin(started);
      else if (event.type === "assistant_delta") text += event.text;
      else finished = true;
      if (event?.type === "assistant_message" || event?.type === "assistant_restart") text = "";
      if (event) $("#activity").textContent = activity(event);
      if (event?.type === "retrying" && !event.seconds) notify(event.reason);
      if (event?.type === "context_omitted") Object.assign($("#omitted"), { textContent: event.text, hidden: false });
    }
    if (finished) await catchUp(() => text || live.replaceChildren());
    if (text) {
      const rendered = await patiently(async () => (await call("POST", "/parts/markdown", { text })).text());
      atEnd(() => (live.innerHTML = rendered));
      await new Promise((resolve) => setTimeout(resolve, 60)); // let the next deltas gather
    }
  }
  return false;
}
