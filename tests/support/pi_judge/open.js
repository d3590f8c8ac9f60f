// Prints what Pi reads in a session file. The package's index would load all of Pi, which takes seconds.
const index = import.meta.resolve("@mariozechner/pi-coding-agent");
const { SessionManager } = await import(new URL("core/session-manager.js", index));

const session = SessionManager.open(process.argv[2]);
const { messages } = session.buildSessionContext();
process.stdout.write(JSON.stringify({ header: session.getHeader(), entries: session.getEntries(), messages }));
