"""What commands add to a store beside its tests. Each module is one section."""
