"""For scrapyd-deploy, which builds its egg with this. The packaging is in pyproject.toml."""

from setuptools import setup

setup()
