"""A site's own robots.txt against its release matrix."""
