"""Stored files of earlier releases, brought to today's form as they are read."""
