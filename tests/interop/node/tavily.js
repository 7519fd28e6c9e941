// Searches once with Tavily's own client, and prints what came of it as search_once.py does.
import { tavily } from "@tavily/core";

const [url, apiKey] = process.argv.slice(2);
const client = tavily({ apiKey, apiBaseURL: `${url}/tavily` });
const outcome = await client.search("class tavily-core").then(
  ({ results }) => ({ results: results.map((each) => [each.title, each.url, each.content]) }),
  (error) => ({ error: error.constructor.name, message: error.message }),
);
console.log(JSON.stringify({ "tavily-core": outcome }));
