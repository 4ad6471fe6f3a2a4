"""What a failure's page shows. Traces are not stored, so a few failures are replayed for it."""
