"""Claude Desktop's custom search. See `dropin` for the rule that it keeps to.

Anthropic documents the request and the reply's `results`. The names of a result's fields come from
one user's account, and are unconfirmed.
"""

from websearch._contract.answer import Result
from websearch._contract.operations import SEARCH
from websearch._core.call import Call
from websearch._edges import dropin
from websearch._edges.dropin import Fields
from websearch._edges.http_event import HttpEvent, HttpReply
from websearch._edges.routes import Protocol, Route

_WORDS = dropin.SITES_IN_Q | {"kind": "A web search"}


def _search(event: HttpEvent, call: Call) -> HttpReply:
    fields = dropin.given(event, "q", may_repeat=())
    answer = dropin.search(call, dropin.query_and_sites(fields.get("q")), (), _WORDS)
    return dropin.success({"results": [_result(result) for result in answer.results]})


def _result(result: Result) -> Fields:
    fields = {"title": result.title, "url": result.url, "snippet": result.description}
    return dropin.marked(result, fields)


PROTOCOL = Protocol(
    routes={"search": Route(_search, SEARCH, methods=("POST",))},
    failure=dropin.plain_failure,
    advice="Claude Desktop's custom search is at /claude/search.",
)
