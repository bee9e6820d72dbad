"""A model to take home: training it, its folder, and labelling new text with it."""
