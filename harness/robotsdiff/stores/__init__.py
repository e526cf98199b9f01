"""What is kept on disk: run files, baselines, shards, snapshots and the output folder."""
