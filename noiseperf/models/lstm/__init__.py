"""The built-in networks, and the compiled step that trains them."""
