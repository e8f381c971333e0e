"""What `solve` decides by itself: `scaling`, from a `coarse` solve, and the `strategy`."""
