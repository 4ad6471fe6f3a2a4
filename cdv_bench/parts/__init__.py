"""What acts a scenario out: people, sensors, their faults, servos and bases."""
