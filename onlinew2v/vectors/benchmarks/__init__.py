"""Rated pairs and analogies: `files` reads them, and `scoring` puts them to vectors."""
