"""What acts a scenario out: people, sensors, servos and the plain attachment."""
