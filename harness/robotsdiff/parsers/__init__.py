"""From a spec to a running worker."""
