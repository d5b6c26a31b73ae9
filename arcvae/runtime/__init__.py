"""What every other part stands on: errors, files, devices and threads."""

VERSION = "0.1.0"
