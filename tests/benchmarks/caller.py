"""Prints the CPU ms that each client spends on a warm search. It runs in a process of its own."""

import json
import sys
import time
from functools import partial

from websearch import Client, HttpClient, LocalClient, ReadTool, Tool

CALLS = 30

url, request = sys.argv[1], json.loads(sys.argv[2])
clients = [
    Client("search"),
    HttpClient(url, token="jwt"),
    HttpClient(url, tenant="acme"),
    LocalClient(),
]
operation, tool = "search", Tool(clients[1])
if "url" in request:
    operation, tool = "read", ReadTool(clients[1])
    tool.allow(request["url"])
searches = [partial(getattr(client, operation), tenant="acme", **request) for client in clients]
searches.append(lambda: json.loads(tool.call(request)))

for search in searches:
    search()
    before = time.process_time()
    for _ in range(CALLS):
        search()
    print((time.process_time() - before) * 1000 / CALLS)
