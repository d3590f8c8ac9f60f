// Has Pi write a branched and a compacted session into a folder, and prints their paths.
const index = import.meta.resolve("@mariozechner/pi-coding-agent");
const { SessionManager } = await import(new URL("core/session-manager.js", index));

const text = (words) => ({ type: "text", text: words });
const counts = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
const usage = { ...counts, totalTokens: 0, cost: { ...counts, total: 0 } };
const model = { api: "anthropic-messages", provider: "anthropic", model: "some-model", usage };
const add = (session, message) => session.appendMessage({ ...message, timestamp: Date.now() });

// One question, answered with the help of a tool. Gives the ids of its first and last entries.
function turn(session, topic) {
  const call = { type: "toolCall", id: `call_${topic}|fc_1`, name: "read", arguments: { path: "notes.txt" } };
  const thinking = { type: "thinking", thinking: "Look it up.", thinkingSignature: "c2ln" };
  const first = add(session, { role: "user", content: [text(`ask ${topic}`)] });
  add(session, { role: "assistant", content: [thinking, call], ...model, stopReason: "toolUse" });
  add(session, { role: "toolResult", toolCallId: call.id, toolName: "read", content: [text("notes")], isError: false });
  const last = add(session, { role: "assistant", content: [text(`answer ${topic}`)], ...model, stopReason: "stop" });
  return { first, last };
}

const branched = SessionManager.create("/project", process.argv[2]);
branched.appendModelChange("anthropic", "some-model");
const trunk = turn(branched, "apples");
turn(branched, "abandoned");
branched.branchWithSummary(trunk.last, "A dead end was tried.");
branched.appendLabelChange(trunk.first, "start");
branched.appendCustomEntry("extension", { count: 1 });
branched.appendCustomMessageEntry("extension", "An extension spoke.", true);
add(branched, { role: "bashExecution", command: "ls", output: "notes.txt", exitCode: 0, cancelled: false });
turn(branched, "cherries");
branched.appendSessionInfo("Fruit");

const compacted = SessionManager.create("/project", process.argv[2]);
turn(compacted, "apples");
compacted.appendCompaction("Fruit was discussed.", turn(compacted, "bananas").first, 1000);
turn(compacted, "cherries");

process.stdout.write(JSON.stringify({ branched: branched.getSessionFile(), compacted: compacted.getSessionFile() }));
