"""Every feature through every interface, at a usual size and at ten times it. See docs/scale.md."""
