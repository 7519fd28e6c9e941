"""The stand-in for each built-in provider, by the provider's name."""

from tests.standins.aws_search import AwsSearch
from tests.standins.brave import Brave
from tests.standins.exa import Exa
from tests.standins.perplexity import Perplexity
from tests.standins.searxng import Searxng
from tests.standins.serper import Serper
from tests.standins.tavily import Tavily

STAND_INS = {
    each.name: each for each in (Brave, Tavily, Exa, Serper, Perplexity, Searxng, AwsSearch)
}
# Those that a tenant can use by itself. aws serves only as a shared key.
OF_TENANTS = [name for name in STAND_INS if name != "aws"]
