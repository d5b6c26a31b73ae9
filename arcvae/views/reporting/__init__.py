"""Tables and figures of experiments, for a notebook and for a paper."""
