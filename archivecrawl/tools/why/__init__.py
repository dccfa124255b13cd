"""Why a URL would be crawled or was not: from the job's folder, whether or not a crawl runs."""

from archivecrawl.tools.why.explain import explain
from archivecrawl.tools.why.model import Explanation, Verdict

__all__ = ["Explanation", "Verdict", "explain"]
