"""The Scrapy project that `scrapy crawl`, scrapyd and `archivecrawl crawl` all run."""

BOT_NAME = "archivecrawl"
SPIDER_MODULES = ["archivecrawl.spiders"]
COMMANDS_MODULE = "archivecrawl.crawl.commands"

TWISTED_REACTOR_ENABLED = False
ASYNCIO_EVENT_LOOP = "uvloop.Loop"

# Both open a port and run whatever code is sent to it. A crawl is steered through its folder.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

LOG_LEVEL = "INFO"
LOG_VERSIONS = ["Python"]
