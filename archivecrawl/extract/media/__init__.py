"""Finds the playlists and segments of streamed sound and video."""
