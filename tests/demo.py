"""`make demo`: one search through the real handler, with the answer printed."""

import json
import os
import runpy
import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

from tests.standins.aws import Aws, environment
from tests.standins.brave import Brave, Plan
from tests.standins.tavily import Tavily

HANDLER = Path(__file__).parents[1] / "functions/search/app.py"


def play(server, aws):
    """Put a stand-in in its provider's place, and give the tenant a key for it."""
    server.plans[server.key] = Plan()
    aws.secrets[f"websearch/demo/{server.key_name}"] = server.key
    os.environ[f"WEBSEARCH_{server.name.upper()}_URL"] = server.url
    os.environ["WEBSEARCH_ALLOWED_NETWORKS"] = "127.0.0.1"
    return server


def main():
    query = os.environ.get("DEMO_QUERY") or "context manager"
    options = {"kind": os.environ.get("DEMO_KIND"), "with_news": os.environ.get("DEMO_WITH_NEWS")}
    key = os.environ.get("BRAVE_SEARCH_KEY")
    with ExitStack() as stack:
        aws = stack.enter_context(Aws())
        os.environ.pop("AWS_PROFILE", None)
        os.environ.update(environment(aws.url))
        if os.environ.get("DEMO_FAIL_OVER", "").lower() not in ("", "false"):
            print(
                "Local stand-ins play Secrets Manager, Brave and Tavily. Brave is down, so Tavily\n"
                "answers. The log line lists both attempts, and shows that only one was billed.",
                file=sys.stderr,
            )
            play(stack.enter_context(Brave()), aws).fault = "outage"
            play(stack.enter_context(Tavily()), aws)
            os.environ["WEBSEARCH_PROVIDER"] = "brave,tavily"
        elif key:
            aws.secrets["websearch/demo/BRAVE_SEARCH_KEY"] = key
            print("Asking Brave, with the key in BRAVE_SEARCH_KEY.", file=sys.stderr)
        else:
            print(
                "BRAVE_SEARCH_KEY is not set, so local stand-ins play Secrets Manager and Brave.\n"
                "This Brave knows only Python's language reference.",
                file=sys.stderr,
            )
            play(stack.enter_context(Brave()), aws)
        with redirect_stdout(sys.stderr):  # the log line
            handler = runpy.run_path(str(HANDLER))["handler"]
            answer = handler({"tenant": "demo", "query": query, "count": 3} | options, None)
    print(json.dumps(answer, indent=2, ensure_ascii=False))
    return 0 if answer["ok"] else 1


if __name__ == "__main__":
    sys.exit(main())
