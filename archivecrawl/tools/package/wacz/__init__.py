"""Packs a job's WARCs, index and page list into one WACZ file."""
