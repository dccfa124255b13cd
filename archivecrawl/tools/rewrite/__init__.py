"""Copies WARCs without some of their captures, for an erase and for packages."""
