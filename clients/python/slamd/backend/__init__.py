"""slamd-backend: bundle adjustment and loop closure on GTSAM. docs/backend.md walks through it."""
