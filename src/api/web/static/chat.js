// The composer. A message goes to the conversation on the screen, or nowhere.

import { $, call, go, notify, uuid } from "./api.js";
import { join } from "./connection.js";
import { asFile, Draft } from "./draft.js";
import { events, refresh } from "./live.js";
import { dropPendingNew } from "./new.js";
import "./page.js";
import { atEnd, catchUp, show } from "./run.js";

const CHANGED = "The conversation was changed elsewhere, so nothing was sent. Send again if your message belongs in the one shown now.";
const PAUSED = "Nothing was sent, because a tool call waits above. Approve it, deny it or cancel its run first.";

const form = $("#composer");
const scroller = $("#scroller");
const { message } = form.elements;
const { agent } = form.dataset;
const api = `/api/agents/${agent}`;
let selection = JSON.parse(scroller.dataset.selection);
let draft;
let sending = false;
let goingBack = false;
let following = Promise.resolve();
const followed = new Set();
const settled = new Set();

function setBusy(runId) {
  form.dataset.busy = runId;
  if (!runId && $("#stop").matches(":focus-visible")) message.focus();
  $("#stop").hidden = !runId;
  $("#send").textContent = runId ? "Queue" : "Send";
  if (!runId) $("#activity").textContent = "";
}

async function attempt(work) {
  try {
    await work();
  } catch (error) {
    if (error.code === "conversation_paused") return notify(PAUSED);
    if (error.code !== "conversation_conflict") return notify(error.message);
    draft.setText(draft.text); // it will go elsewhere, so it is another request
    go("", work === send ? CHANGED : error.message);
  }
}

// Runs are shown one after another, each once.
function follow(runId) {
  following = following.then(() => {
    if (followed.has(runId)) return;
    followed.add(runId);
    return attempt(async () => show(await join(`/api/runs/${runId}/stream`), { runId }));
  });
}

// What was typed or attached while the message was on its way stays in the draft.
async function accepted({ text, files }, conversationId) {
  draft.setText((message.value = draft.text.startsWith(text) ? draft.text.slice(text.length).trimStart() : draft.text));
  await setFiles(draft.files.filter((file) => !files.includes(file)));
  dropPendingNew();
  sending = false;
  if (selection.conversationId || !conversationId) return;
  // The message made a first conversation. Today's selection may be another already, so it is not asked for.
  selection = { conversationId, revision: selection.revision + 1 };
  scroller.dataset.selection = JSON.stringify(selection);
  scroller.dataset.thread = `/parts/agents/${agent}/conversations/${conversationId}`;
  const naming = [...document.querySelectorAll("[data-about]")];
  for (const element of naming) element.dataset.about = conversationId;
  await refresh(naming);
}

async function send() {
  const { requestId, ...sent } = draft;
  const body = { message: sent.text, attachments: await draft.attachments(), expectedSelection: selection, requestId };
  const response = await call("POST", `${api}/${form.dataset.busy ? "queue" : "chat"}`, body).catch((error) => {
    if (error.code !== "run_request_conflict") throw error;
    notify("That message had already arrived, so it was not sent again.");
  });
  if (!response) return accepted(sent);
  if (response.status === 202) {
    const { conversationId, item } = await response.json();
    return accepted(sent, conversationId ?? item.conversationId);
  }
  atEnd(null, true);
  const onStarted = async ({ runId, conversationId }) => {
    followed.add(runId);
    if (!settled.has(runId)) setBusy(runId); // its event may have come before its conversation was known
    await accepted(sent, conversationId);
  };
  await show(response, { onStarted });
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

async function goBack(work) {
  if (goingBack || !draft) return;
  goingBack = true;
  notify();
  await attempt(work);
  goingBack = false;
}

// Begin a branch before the user's message at or before this one, and give that message with its files.
async function takeBack(messageId) {
  const sent = await (await call("GET", `${scroller.dataset.thread}/sent?message=${encodeURIComponent(messageId)}`)).json();
  await call("POST", `${api}/chat/truncate`, { expectedSelection: selection, keepCount: sent.keepCount });
  await catchUp();
  return sent;
}

async function putInDraft(sent) {
  draft.setText((message.value = [sent.message, draft.text].filter(Boolean).join("\n\n")));
  await setFiles([...sent.attachments.map(asFile), ...draft.files]);
  if (sent.lost.length) notify(`Attach ${sent.lost.join(", ")} again. What was sent is no longer in the workspace.`);
}

async function edit(messageId) {
  if (!confirm("Edit this message? What follows it stays on a branch of its own, which you can switch back to.")) return;
  await putInDraft(await takeBack(messageId));
  message.focus();
}

// The run is shown like any other, once the log says that it has started.
async function retry(messageId) {
  const sent = await takeBack(messageId);
  message.focus();
  if (sent.lost.length) return putInDraft(sent);
  const body = { message: sent.message, attachments: sent.attachments, expectedSelection: selection, requestId: uuid() };
  await call("POST", `${api}/queue`, body).catch(async (error) => {
    await putInDraft(sent);
    throw error;
  });
}

async function compact() {
  $("#activity").textContent = "Summarising…";
  await call("POST", `${api}/chat/compact`, { expectedSelection: selection }).finally(() => ($("#activity").textContent = ""));
  await catchUp();
}

const on = (type, react) => events.addEventListener(type, ({ detail }) => detail.agentId === agent && react(detail));
on("run.started", ({ runId, conversationId }) => {
  const isShown = conversationId === selection.conversationId;
  if (isShown || form.dataset.concurrency === "1") setBusy(runId);
  if (isShown) follow(runId);
});
on("run.settled", ({ runId }) => {
  settled.add(runId);
  if (runId === form.dataset.busy) setBusy("");
});
new MutationObserver(() => $("#calls section")?.scrollIntoView()).observe($("#calls"), { childList: true });
for (const type of ["conversation.truncated", "conversation.switched", "conversation.compacted", "run.abandoned"]) {
  on(type, ({ conversationId }) => conversationId === selection.conversationId && catchUp());
}

form.onsubmit = (event) => {
  event.preventDefault();
  if (sending || goingBack || !draft || !(draft.text.trim() || draft.files.length)) return;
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
  if (target.matches(".edit")) goBack(() => edit(target.closest("article").dataset.id));
  if (target.matches(".retry")) goBack(() => retry(target.dataset.id));
  if (target.id === "compact") attempt(compact);
  if (target.id === "stop") attempt(() => call("POST", `/api/runs/${form.dataset.busy}/cancel`));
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
