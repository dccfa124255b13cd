"""Puts the stages, and a job's own processors, into Scrapy's settings."""
