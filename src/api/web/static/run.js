// Shows a run as it streams. Finished messages come from the daemon as HTML, so there is one way to render them.

import { $, call, fetchHtml, notify } from "./api.js";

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
    const last = [...document.querySelectorAll("#messages .message")].at(-1)?.dataset.id ?? "";
    const fresh = $("#messages", await fetchHtml(`${scroller.dataset.thread}?after=${encodeURIComponent(last)}`));
    atEnd(() => {
      if (fresh.dataset.whole === "true") $("#messages").replaceChildren(...fresh.children);
      else $("#messages").append(...fresh.children);
      if ($("#messages .message")) $("#welcome")?.remove();
      alsoChange?.();
    });
  };
  return (updating = updating.then(fetchNew).catch((error) => notify(error.message)));
}

// Frames, in the bunches in which they arrive.
async function* frames(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read()).done; ) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    yield lines.filter(Boolean).map((line) => JSON.parse(line));
  }
}

function activity({ type, name, reason, seconds }) {
  if (type === "retrying" && seconds) return `${reason} Trying again in ${Math.ceil(seconds)} s…`;
  return type === "tool_call" ? `Running ${name}…` : "Working…";
}

export async function show(response, onStarted) {
  let text = "";
  $("#omitted").hidden = true;
  $("#activity").textContent = "Working…";
  for await (const bunch of frames(response)) {
    let finished = false;
    for (const { kind, event, exit, ...started } of bunch) {
      if (kind === "started") await onStarted?.(started);
      else if (event?.type === "assistant_delta") text += event.text;
      else finished = true;
      if (event?.type === "assistant_message" || event?.type === "assistant_restart" || exit) text = "";
      if (event) $("#activity").textContent = activity(event);
      if (event?.type === "retrying" && !event.seconds) notify(event.reason);
      if (event?.type === "context_omitted") Object.assign($("#omitted"), { textContent: event.text, hidden: false });
      if (exit) return catchUp(() => live.replaceChildren());
    }
    if (finished) await catchUp(() => text || live.replaceChildren());
    if (text) {
      const rendered = await (await call("POST", "/parts/markdown", { text })).text();
      atEnd(() => (live.innerHTML = rendered));
      await new Promise((resolve) => setTimeout(resolve, 60)); // let the next deltas gather
    }
  }
  throw new Error("The connection ended before the run did. Reload the page to rejoin it.");
}
