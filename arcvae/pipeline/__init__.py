"""From a linguist's text to a finished treebank. It wraps the workbench, which does not import it."""
