"""The rules of Universal Dependencies, and mending the trees that break them."""
