// Reading from the daemon over a network that comes and goes.

import { $, call } from "./api.js";

const RETRY_MS = 1000;
const SLOWEST_RETRY_MS = 5000;
const SILENCE_MS = 40_000; // a stream has a heartbeat every 15 s

let waiting = 0; // requests that have failed and will be made again

function showState() {
  $("#offline").hidden = navigator.onLine && !waiting;
}

function pause(ms) {
  return new Promise((resolve) => {
    const end = () => {
      removeEventListener("online", end);
      resolve();
    };
    addEventListener("online", end);
    setTimeout(end, ms);
  });
}

// Repeat a request that changes nothing until the daemon answers it. Its refusal is an answer, and a proxy's 502 is not.
export async function patiently(request, isAnswer = ({ status }) => status < 502) {
  let failures = 0;
  try {
    for (;;) {
      try {
        return await request();
      } catch (error) {
        if (isAnswer(error)) throw error;
      }
      if (!failures++) waiting++;
      showState();
      await pause(Math.min(failures * RETRY_MS, SLOWEST_RETRY_MS));
    }
  } finally {
    if (failures) waiting--;
    showState();
  }
}

export const join = (path, isAnswer) => patiently(() => call("GET", path), isAnswer);

// A stream's lines, in the bunches in which they arrive, until it ends, breaks, falls silent or is no longer wanted.
export async function* lines(response, unwanted) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const leave = () => reader.cancel().catch(() => {});
  addEventListener("online", leave); // what was open before the network went may be dead, and never say so
  unwanted?.addEventListener("abort", leave);
  try {
    for (let partial = ""; !unwanted?.aborted; ) {
      const silence = setTimeout(leave, SILENCE_MS);
      const { value } = await reader.read().catch(() => ({}));
      clearTimeout(silence);
      if (value === undefined) return;
      const found = (partial + value).split("\n");
      partial = found.pop();
      yield found.filter(Boolean);
    }
  } finally {
    removeEventListener("online", leave);
    unwanted?.removeEventListener("abort", leave);
    leave();
  }
}

// Between the end of a stream and joining it again, so that one that ends at once is not asked for without rest.
export const rest = () => pause(RETRY_MS);

addEventListener("online", showState);
addEventListener("offline", showState);
