"""Reads what revisiting goes by: an article's text, or the stories of a front page or a feed."""
