"""What we know of robots.txt itself: lines, patterns, agents, URLs and probes."""
