"""What the formats with named fields share: which task the fields hold, and relabelling them."""
