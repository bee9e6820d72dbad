"""The frame of every report page."""
