"""What every other part stands on: errors, files, checked settings, devices and threads."""

VERSION = "0.1.0"
