"""The layouts in which tools keep several annotators' answers."""
