"""Reading pages: selectors, labels, and numbers and dates as they are printed for people."""
