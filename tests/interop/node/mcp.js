// An MCP client on the official TypeScript SDK. The arguments are the SDK's major version, and the
// JSON that python/exercise.py describes.

const major = process.argv[2];
const target = JSON.parse(process.argv[3]);

const modules = {
  1: ["sdk/client/index.js", "sdk/client/streamableHttp.js", "sdk/client/stdio.js"],
  2: ["client", "client/stdio"],
}[major];
const sdk = {};
for (const name of modules) {
  Object.assign(sdk, await import(`@modelcontextprotocol/${name}`));
}

function signInProvider() {
  const redirectUrl = "http://127.0.0.1:9/callback";
  let registered;
  return {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl] },
    clientInformation: () => registered,
    saveClientInformation: (information) => (registered = information),
    tokens() {},
    saveCodeVerifier() {},
    redirectToAuthorization(url) {
      console.log(JSON.stringify({ signIn: url }));
      process.exit(0);
    },
  };
}

function connection() {
  const { command, args, url, headers, signIn } = target;
  if (command) {
    return new sdk.StdioClientTransport({ command, args, env: process.env });
  }
  const options = signIn ? { authProvider: signInProvider() } : { requestInit: { headers } };
  return new sdk.StreamableHTTPClientTransport(new URL(url), options);
}

// Version 2 speaks the 2026 revision only if it is told to look for it.
const options = major === "2" ? { versionNegotiation: { mode: "auto" } } : {};
const client = new sdk.Client({ name: "interop", version: "1" }, options);
const transport = connection();

// Version 1 tells only its transport which revision was agreed on.
let agreed;
const setProtocolVersion = transport.setProtocolVersion?.bind(transport);
transport.setProtocolVersion = (version) => {
  agreed = version;
  setProtocolVersion?.(version);
};

await client.connect(transport);
const search = (input) => client.callTool({ name: "web_search", arguments: input });
const report = {
  version: agreed,
  tools: (await client.listTools()).tools,
  refused: await search({ query: "lambda", count: 99 }),
  found: await search(target.arguments),
};
if (report.tools.some((tool) => tool.name === "web_read")) {
  const read = (url) => client.callTool({ name: "web_read", arguments: { url } });
  const { url } = report.found.structuredContent.results[0];
  report.changed = await read(`${url}?secret=1`);
  report.read = await read(url);
}
console.log(JSON.stringify(report));
await client.close();
