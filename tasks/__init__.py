"""One thin Prefect task per stage: paths in, paths out, dashboard artifacts."""
