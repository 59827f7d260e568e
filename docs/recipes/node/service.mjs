// A service with only a Redis client. It takes a JSON object a line on standard input:
// {"id", "text"} for a new ticket, or {"id", "label"} for a correction. It prints each answer.
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { createClient } from "redis";

const { BAYESQ_REDIS_URL: url, BAYESQ_NAMESPACE: namespace = "bayesq" } = process.env;
const [replyTo, group, consumer] = ["helpdesk", "helpdesk", process.argv[2] ?? "main"];
const results = `${namespace}:results:${replyTo}`;

const connect = () => createClient({ url }).on("error", (error) => console.error(error.message)).connect();
const [writer, reader] = [await connect(), await connect()]; // a blocking read holds its connection

// To retry after a lost reply, send the same fields again: the token marks them as one request.
const send = (queue, fields) =>
  writer.xAdd(`${namespace}:${queue}`, "*", { model: "support", reply_to: replyTo, token: randomUUID(), ...fields });

async function consume(handle) {
  // "0" gives what an earlier run read and did not acknowledge, and ">" what is new.
  for (let id = "0"; ; ) {
    const reply = await reader.xReadGroup(group, consumer, { key: results, id }, { COUNT: 100, BLOCK: 2000 });
    const entries = reply?.[0].messages ?? [];
    if (!entries.length) id = ">";
    for (const entry of entries) {
      await handle(entry.message);
      await reader.xAck(results, group, entry.id);
    }
  }
}

await reader.xGroupCreate(results, group, "0", { MKSTREAM: true }).catch((error) => {
  if (!error.message.startsWith("BUSYGROUP")) throw error;
});

consume(({ kind, id, status, label, outcome, error }) => {
  console.log(JSON.stringify({ kind, id, status, label, outcome, error }));
});

for await (const line of createInterface({ input: process.stdin })) {
  const { id, text, label } = JSON.parse(line);
  if (label) await send("feedback", { id: String(id), label, source: "helpdesk" });
  else await send("inbox", { id: String(id), text });
}
