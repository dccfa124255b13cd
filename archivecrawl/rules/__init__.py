"""Ordered accept and reject rules: one vocabulary for the scope and the filters."""

from archivecrawl.rules.build import build_rules
from archivecrawl.rules.sequence import Decision, Rule, RuleSequence
from archivecrawl.rules.subject import Subject

__all__ = ["Decision", "Rule", "RuleSequence", "Subject", "build_rules"]
