"""Deduplication: finds the original of a payload that is already archived."""

from archivecrawl.write.dedup.deduplicator import Deduplicator
from archivecrawl.write.dedup.original import Original, Revisit, SharedOriginals

__all__ = ["Deduplicator", "Original", "Revisit", "SharedOriginals"]
