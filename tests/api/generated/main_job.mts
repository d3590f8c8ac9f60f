// The main job with the generated TypeScript client. Prints what main_job.py prints.
import createClient from "openapi-fetch";
import type { components, paths } from "./turnlog.js";

declare const process: { argv: string[] };
type Frame = components["schemas"]["Started" | "Progress" | "Done"];

const [baseUrl, token, words] = process.argv.slice(2);
const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${token}` } });
const params = { path: { agent: "assistant" } };
const lastFrame = (lines: string): Frame => JSON.parse(lines.trim().split("\n").at(-1)!);

const listed = await client.GET("/api/agents/{agent}/conversations", { params });
const body = { message: `/write a.txt ${words}`, expectedSelection: listed.data!.selection };
const written = lastFrame((await client.POST("/api/agents/{agent}/chat", { params, body, parseAs: "text" })).data!);
if (written.kind !== "done") throw new Error("The run did not end.");

const { data: delivered } = await client.POST("/api/agents/{agent}/runs", {
  params,
  body: { message: "/deliver a.txt", conversationId: written.exit.conversationId },
});
if (!delivered || !("resultIds" in delivered)) throw new Error("The run did not end.");

const result = { path: { id: delivered.resultIds[0] } };
const run = { path: { id: delivered.runId } };
const download = await client.GET("/api/results/{id}/download", { params: result, parseAs: "blob" });
const replay = await client.GET("/api/runs/{id}/stream", { params: run, parseAs: "text" });
console.log(
  JSON.stringify({
    name: (await client.GET("/api/results/{id}", { params: result })).data!.result.name,
    text: await download.data!.text(),
    lastFrame: lastFrame(replay.data!).kind,
    staleSelection: (await client.POST("/api/agents/{agent}/chat", { params, body })).error!.code,
  }),
);
