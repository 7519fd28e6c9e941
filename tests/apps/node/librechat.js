// Calls LibreChat's search tool once, as its agent would, and prints what the tool returned.
// Its settings come from the environment, as in the manual. The argument is the query.
import net from "node:net";

const strays = [];
const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...given) {
  const [options] = given.flat();
  if (options.host !== "127.0.0.1") {
    strays.push(options.host ?? String(options));
    throw new Error("Only loopback may be dialled.");
  }
  return connect.apply(this, given);
};

// It could dial out as it is imported, so the guard comes first.
const { createSearchTool } = await import("@librechat/agents");

const logged = [];
const log = (...parts) => logged.push(parts.map(String).join(" "));
const tool = createSearchTool({
  searchProvider: "tavily",
  scraperProvider: "tavily",
  rerankerType: "none",
  logger: { debug() {}, info() {}, warn: log, error: log },
});
const call = { type: "tool_call", id: "1", name: tool.name, args: { query: process.argv[2] } };
const { content, artifact } = await tool.invoke(call);
console.log(JSON.stringify({ content, found: artifact.web_search, logged, strays }));
