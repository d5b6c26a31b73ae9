"""From raw text to a treebank file, with few trees: beside UDPipe 1, and in a simulated round of annotation."""
