"""From a spec to a running worker: the catalogue, environments, containers, the protocol."""
