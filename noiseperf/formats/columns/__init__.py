"""What the formats with one token a line share: finding their columns, scanning, retagging."""
