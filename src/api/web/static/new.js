// New. Its request is kept until it has an answer, so that after a reload it is repeated and not made twice.

import { call, go, notify, uuid } from "./api.js";

async function send() {
  const { agent, body } = JSON.parse(sessionStorage.getItem("new"));
  try {
    await call("POST", `/api/agents/${agent}/conversations`, body);
    sessionStorage.removeItem("new");
    go(`/agents/${agent}`);
  } catch (error) {
    if (error.code) sessionStorage.removeItem("new");
    if (error.code === "conversation_conflict") go("", error.message);
    else notify(error.message);
  }
}

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-new]")) return;
  const body = { requestId: uuid(), expectedSelection: JSON.parse(target.dataset.selection) };
  const pending = JSON.parse(sessionStorage.getItem("new"));
  if (pending?.agent !== target.dataset.new) sessionStorage.setItem("new", JSON.stringify({ agent: target.dataset.new, body }));
  send();
});

if (sessionStorage.getItem("new")) send();
