"""What is seen, queued and done; what is next, and when."""

from archivecrawl.frontier.order import Order
from archivecrawl.frontier.protocol import Frontier, FrontierStatus
from archivecrawl.frontier.scheduler import Scheduler

__all__ = ["Frontier", "FrontierStatus", "Order", "Scheduler"]
