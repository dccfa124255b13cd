"""Ordered accept and reject rules."""

from archivecrawl.rules.sequence import Decision, Rule, decide

__all__ = ["Decision", "Rule", "decide"]
