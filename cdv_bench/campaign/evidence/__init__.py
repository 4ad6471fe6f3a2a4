"""What a failure's page shows. Traces are not stored, so a few tests are replayed for it."""
