"""SVG drawings. One serves as a live widget's picture, its static form and a figure for a paper."""
