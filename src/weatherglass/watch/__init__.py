"""Live cameras: their newest frames, their state, and MQTT. Needs the `watch` extra."""
