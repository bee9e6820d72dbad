"""The corpus types, their tags and scores, and finding and reading their files."""
