"""What a run means: tables, changes, baselines, causes and witnesses."""
