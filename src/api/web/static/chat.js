// The composer. A message goes to the conversation on the screen, or nowhere.

import { $, call, go, notify } from "./api.js";
import { Draft } from "./draft.js";
import { events, refresh } from "./live.js";
import "./page.js";
import { atEnd, catchUp, show } from "./run.js";

const CHANGED = "Another conversation was selected elsewhere, so nothing was sent. This is it. Send again if your message belongs here.";

const form = $("#composer");
const { message } = form.elements;
const { agent } = form.dataset;
const api = `/api/agents/${agent}`;
let selection = JSON.parse(form.dataset.selection);
let draft;
let sending = false;
let following = Promise.resolve();
const followed = new Set();

function setBusy(runId) {
  form.dataset.busy = runId;
  $("#stop").hidden = !runId;
  $("#send").textContent = runId ? "Queue" : "Send";
  if (!runId) $("#activity").textContent = "";
}

async function attempt(work) {
  try {
    await work();
  } catch (error) {
    if (error.code !== "conversation_conflict") return notify(error.message);
    draft.setText(draft.text); // it will go elsewhere, so it is another request
    go("", CHANGED);
  }
}

// Runs are shown one after another, each once.
function follow(runId) {
  following = following.then(() => {
    if (followed.has(runId)) return;
    followed.add(runId);
    return attempt(async () => show(await call("GET", `/api/runs/${runId}/stream`))).then(() => ($("#activity").textContent = ""));
  });
}

async function accepted(now) {
  message.value = "";
  draft.setText("");
  await setFiles([]);
  sending = false;
  if (now.conversationId === selection.conversationId) return;
  selection = now;
  $("#scroller").dataset.thread = `/parts/agents/${agent}/conversations/${now.conversationId}`;
  await refresh([$("#heading"), $("#target")]);
}

async function send() {
  const body = { message: draft.text, attachments: await draft.attachments(), expectedSelection: selection, requestId: draft.requestId };
  const response = await call("POST", `${api}/${form.dataset.busy ? "queue" : "chat"}`, body);
  if (response.status === 202) {
    const { code, conversationId, item } = await response.json();
    const target = conversationId ?? item.conversationId;
    await accepted(selection.conversationId ? selection : { conversationId: target, revision: selection.revision + 1 });
    return code && notify("Policy holds your message. It runs once it is approved, under Approvals.");
  }
  atEnd(null, true);
  await show(response, async ({ runId, conversationId }) => {
    followed.add(runId);
    await accepted(selection.conversationId ? selection : { conversationId, revision: selection.revision + 1 });
  });
  $("#activity").textContent = "";
}

async function setFiles(files) {
  await draft.setFiles(files);
  showFiles();
}

function showFiles() {
  const item = (file) => {
    const remove = Object.assign(document.createElement("button"), { type: "button", className: "quiet", textContent: "×" });
    remove.ariaLabel = `Remove ${file.name}`;
    remove.onclick = () => setFiles(draft.files.filter((other) => other !== file));
    const li = document.createElement("li");
    li.append(file.name, remove);
    return li;
  };
  $("#attachments").replaceChildren(...draft.files.map(item));
}

async function edit(article) {
  if (!confirm("Go on from before this message? What follows it leaves the conversation, though nothing is erased.")) return;
  const counted = await call("GET", `${$("#scroller").dataset.thread}/count?before=${encodeURIComponent(article.dataset.id)}`);
  await call("POST", `${api}/chat/truncate`, { expectedSelection: selection, keepCount: await counted.json() });
  draft.setText((message.value = [$(".said", article).textContent, draft.text].filter(Boolean).join("\n\n")));
  await catchUp();
  message.focus();
}

async function compact() {
  $("#activity").textContent = "Summarising…";
  await call("POST", `${api}/chat/compact`, { expectedSelection: selection }).finally(() => ($("#activity").textContent = ""));
  await catchUp();
}

const on = (type, react) => events.addEventListener(type, ({ detail }) => detail.agentId === agent && react(detail));
on("run.started", ({ runId, conversationId }) => {
  setBusy(runId);
  if (conversationId === selection.conversationId) follow(runId);
});
on("run.settled", ({ runId }) => runId === form.dataset.busy && setBusy(""));
on("conversation.truncated", ({ conversationId }) => conversationId === selection.conversationId && catchUp());

form.onsubmit = (event) => {
  event.preventDefault();
  if (sending || !draft || !(draft.text.trim() || draft.files.length)) return;
  sending = true;
  notify();
  const done = attempt(send).then(() => (sending = false));
  if (!form.dataset.busy) following = Promise.all([following, done]);
};
message.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  form.requestSubmit();
};
document.addEventListener("click", ({ target }) => {
  if (target.matches(".edit")) attempt(() => edit(target.closest("article")));
  if (target.id === "compact") attempt(compact);
  if (target.id === "stop") attempt(() => call("POST", `${api}/cancel?runId=${form.dataset.busy}`));
});

atEnd(null, true);
setBusy(form.dataset.busy);
if (form.dataset.run) follow(form.dataset.run);

draft = await Draft.load(agent);
if (message.value) draft.setText(message.value); // typed while the page was loading
message.value = draft.text;
message.oninput = () => draft.setText(message.value);
const picker = $("input[type=file]", form);
picker.onchange = async () => {
  // Copies, so that the draft keeps these bytes even if a file changes on disk.
  const copies = [...picker.files].map(async (file) => new File([await file.arrayBuffer()], file.name, { type: file.type }));
  await attempt(async () => setFiles([...draft.files, ...(await Promise.all(copies))]));
  picker.value = "";
};
showFiles();
if (picker.files.length) picker.onchange();
$("#send").disabled = false;
