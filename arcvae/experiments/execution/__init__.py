"""Where the runs of a grid train: in this process, in local workers, or on a cluster."""
